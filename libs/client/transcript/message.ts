import type { ChatEvent, ContentBlock, Entry, MessageRole, WholeBlock } from '../../contracts/index.js';

/** A block with its fragments joined. `block` is its place in the message. */
export type MessageBlock = WholeBlock & { block: number };

export type Part = Pick<Entry, 'part' | 'lastPart' | 'content'>;

export interface Message {
  id: string;
  role: MessageRole;
  /** The `request` of the prompt that this message is, or answers. */
  request: string | null;
  createdAt: string;
  /** `partial` is a finished message of which some parts are still to come, or on an older page. */
  state: 'streaming' | 'partial' | 'complete';
  blocks: readonly MessageBlock[];
  /** What a `partial` message has so far. Empty in any other state. */
  parts: readonly Part[];
}

export type MessageHeading = Pick<Message, 'id' | 'role' | 'request' | 'createdAt'>;

export function openMessage(heading: MessageHeading): Message {
  return { ...heading, state: 'streaming', blocks: [], parts: [] };
}

export function withDelta(message: Message, { content, contentIndex, updateMode }: ChatEvent): Message {
  const added = content.map((fragment) => ({ ...unplaced(fragment), block: contentIndex ?? fragment.block }));
  const kept = message.blocks.filter(
    (block) => updateMode !== 'replace' || !added.some((other) => isSameBlock(block, other)),
  );
  return { ...message, blocks: joined([...kept, ...added]) };
}

/** The final content, which replaces whatever deltas built. */
export function withPart(message: Message, { part, lastPart, content }: Part): Message {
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
