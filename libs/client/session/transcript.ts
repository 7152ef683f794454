import { parentCallOf } from '../../contracts/agent-work.js';
import type { ChatEvent, ContentBlock, Entry, MessageRole, Page, WholeBlock } from '../../contracts/index.js';

export interface Transcript {
  /** Finished messages in the order they ended, as in a page, and then those still streaming. */
  messages: readonly Message[];
  /** Null until the first page has come. */
  streamEpoch: string | null;
  /** Null until the first page has come. Only an import has more than one. */
  branch: string | null;
  /** The last event that the messages include. */
  sequence: number;
  /** Null when the first message of the conversation is here. */
  olderCursor: string | null;
}

export const emptyTranscript: Transcript = {
  messages: [],
  streamEpoch: null,
  branch: null,
  sequence: 0,
  olderCursor: null,
};

export function transcriptOf(page: Page): Transcript {
  const { streamEpoch, branch, throughSequence } = page;
  return withOlderPage({ ...emptyTranscript, streamEpoch, branch, sequence: throughSequence }, page);
}

export function withOlderPage(transcript: Transcript, page: Page): Transcript {
  const known = new Map(transcript.messages.map((message) => [message.id, message]));
  const older = new Map<string, Message>();
  for (const entry of page.entries) {
    const { message: id, role, request, createdAt } = entry;
    const message = older.get(id) ?? known.get(id) ?? openMessage({ id, role, request, createdAt });
    older.set(id, withPart(message, entry));
  }
  const newer = transcript.messages.filter((message) => !older.has(message.id));
  return { ...transcript, messages: [...older.values(), ...newer], olderCursor: page.nextCursor };
}

/** An event that the transcript already includes changes nothing. */
export function withEvent(transcript: Transcript, event: ChatEvent): Transcript {
  if (event.sequence <= transcript.sequence) return transcript;
  const { branch, messages } = transcript;
  const isElsewhere = branch !== null && branch !== event.target.branch;
  return {
    ...transcript,
    sequence: event.sequence,
    messages: isElsewhere ? messages : messagesAfter(messages, event),
  };
}

function messagesAfter(messages: readonly Message[], event: ChatEvent): readonly Message[] {
  const { message: id, role, request, createdAt } = event;
  if (id === null || role === null) return messages;
  const index = messages.findLastIndex((message) => message.id === id);
  const message = messages[index] ?? openMessage({ id, role, request, createdAt });

  if (event.type !== 'message-end') {
    if (message.state !== 'streaming') return messages;
    const grown = withDelta(message, event);
    return index < 0 ? [...messages, grown] : messages.with(index, grown);
  }

  const part = { part: event.part ?? 0, lastPart: event.lastPart ?? true, content: event.content };
  if (message.state !== 'streaming') return messages.with(index, withPart(message, part));
  const others = index < 0 ? messages : messages.toSpliced(index, 1);
  const endOfFinished = others.findLastIndex((other) => other.state !== 'streaming') + 1;
  return others.toSpliced(endOfFinished, 0, withPart(openMessage({ id, role, request, createdAt }), part));
}

/** A block with its fragments joined. `block` is its place in the message. */
export type MessageBlock = WholeBlock & { block: number };

type Part = Pick<Entry, 'part' | 'lastPart' | 'content'>;

export interface Message {
  id: string;
  role: MessageRole;
  /** The `request` of the prompt that this message is, or answers. */
  request: string | null;
  /** If it is a subagent's, the tool call that started that. */
  parentCall: string | null;
  createdAt: string;
  /** `partial` is a finished message of which some parts are still to come, or on an older page. */
  state: 'streaming' | 'partial' | 'complete';
  blocks: readonly MessageBlock[];
  /** What a `partial` message has so far. Empty in any other state. */
  parts: readonly Part[];
}

function openMessage(heading: Pick<Message, 'id' | 'role' | 'request' | 'createdAt'>): Message {
  return { ...heading, parentCall: parentCallOf(heading.id), state: 'streaming', blocks: [], parts: [] };
}

function withDelta(message: Message, { content, contentIndex, updateMode }: ChatEvent): Message {
  const added = content.map((fragment) => ({ ...unplaced(fragment), block: contentIndex ?? fragment.block }));
  const kept = message.blocks.filter(
    (block) => updateMode !== 'replace' || !added.some((other) => isSameBlock(block, other)),
  );
  return { ...message, blocks: joined([...kept, ...added]) };
}

/** The final content, which replaces whatever deltas built. */
function withPart(message: Message, { part, lastPart, content }: Part): Message {
  if (message.state === 'complete') return message;
  const parts = [...message.parts.filter((known) => known.part !== part), { part, lastPart, content }];
  parts.sort((first, second) => first.part - second.part);
  const blocks = joined(parts.flatMap((known) => known.content.map(unplaced)));
  return parts.some((known) => known.lastPart && known.part === parts.length - 1)
    ? { ...message, state: 'complete', blocks, parts: [] }
    : { ...message, state: 'partial', blocks, parts };
}

function unplaced(placed: ContentBlock): MessageBlock {
  const { fragment, lastFragment, ...block } = placed;
  return block;
}

/** The type counts too: a running tool's call and its output may share an index. */
function isSameBlock(first: MessageBlock, second: MessageBlock): boolean {
  return first.block === second.block && first.type === second.type;
}

function joined(fragments: MessageBlock[]): MessageBlock[] {
  const blocks: MessageBlock[] = [];
  for (const fragment of fragments) {
    const index = blocks.findLastIndex((block) => isSameBlock(block, fragment));
    const start = blocks[index];
    if (start) blocks[index] = continued(start, fragment);
    else blocks.push(fragment);
  }
  return blocks.sort((first, second) => first.block - second.block);
}

function continued(start: MessageBlock, rest: MessageBlock): MessageBlock {
  if ('text' in start && 'text' in rest) return { ...rest, text: start.text + rest.text };
  if ('summary' in start && 'summary' in rest) return { ...rest, summary: start.summary + rest.summary };
  if ('argumentsText' in start && 'argumentsText' in rest) {
    return { ...rest, argumentsText: start.argumentsText + rest.argumentsText };
  }
  return rest;
}
