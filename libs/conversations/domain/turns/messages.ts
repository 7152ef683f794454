import {
  MAX_BLOCKS,
  splitIntoParts,
  textOf,
  withText,
  type ChatEvent,
  type ContentBlock,
  type MessageObservation,
  type MessageRole,
  type ToolOutcome,
  type WholeBlock,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { announce, type OpenMessage, type StreamedBlock } from '../../projections/feed/feed.js';
import { byId, type Conversation, type Evolvers } from '../state/conversation.js';
import type { ConversationEvent } from '../state/events.js';
import { runningPrompt } from '../state/queries.js';
import { isBeingForceStopped } from '../stops/begin-stop.js';
import { noteCall } from '../stops/conclude-stop.js';

export function observeMessage(
  conversation: Conversation,
  observation: MessageObservation,
  context: CommandContext,
): ConversationEvent[] {
  if (observation.type === 'model-retrying') {
    return [...closeOpenMessages(conversation), ...notice(observation.problem, context)];
  }
  const { message } = observation;
  const open = conversation.transcript.open.find(({ id }) => id === message);
  const call = open?.call;
  switch (observation.type) {
    case 'message-started':
    case 'tool-started':
      return open ? [] : [observation];
    case 'text-streamed':
      return open ? [observation] : [];
    case 'tool-output-streamed':
      return call ? [{ ...observation, call }] : [];
    case 'tool-ended': {
      // While the cohort is being killed, a harness may see its tool die first and report an ordinary failure.
      const outcome =
        observation.outcome === 'completed' && observation.isError && isBeingForceStopped(conversation)
          ? 'uncertain'
          : observation.outcome;
      return call ? [{ type: 'tool-ended', message, call, outcome }] : [];
    }
    case 'message-ended': {
      const { role, nativeEntry, lastPart } = observation;
      const content = observation.content.map((block) => quoteWherePossible(conversation, message, block));
      const start: ConversationEvent[] = open ? [] : [{ type: 'message-started', message, role }];
      return [...start, { type: 'message-ended', message, nativeEntry, content, lastPart }];
    }
  }
}

/** Ends each open message with what it has so far. */
export function closeOpenMessages(conversation: Conversation): ConversationEvent[] {
  return conversation.transcript.open.flatMap((message) => {
    // A long message ends in several parts, and a crash can fall between them.
    const rest = splitIntoParts(blocksSoFar(message)).slice(message.endedParts);
    const parts = rest.length > 0 ? rest : [[]];
    return ending(
      message.id,
      parts.map((part) => part.map((block) => quoteWherePossible(conversation, message.id, block))),
    );
  });
}

/** Decklog's own word to the people watching. The agent never sees it. */
export function notice(text: string, { id }: CommandContext): ConversationEvent[] {
  const message = `${id}.notice`;
  return [
    { type: 'message-started', message, role: 'notice' },
    ...ending(message, splitIntoParts([{ type: 'text', text }])),
  ];
}

function ending(message: string, parts: ContentBlock[][]): ConversationEvent[] {
  return parts.map((content, part) => ({
    type: 'message-ended',
    message,
    nativeEntry: message,
    content,
    lastPart: part === parts.length - 1,
  }));
}

function blocksSoFar({ call, streamed }: OpenMessage): WholeBlock[] {
  if (call !== null) return [{ type: 'tool-result', call, text: streamed[0]?.text ?? '', isError: true }];
  return streamed.map(({ kind, text }) =>
    kind === 'text' ? { type: 'text', text } : { type: 'thinking', text, visibility: 'permitted-visible' },
  );
}

/** A reference takes about this much room itself. */
const MIN_QUOTED_CODE_UNITS = 48;

/** Where the stream already holds a block's text: in the message's own deltas, or in the running prompt. */
interface Quotation {
  source: number | 'prompt';
  start: number;
  length: number;
}

export type StoredBlock = ContentBlock & { quotes?: Quotation };

export function quoteWherePossible(
  conversation: Conversation,
  message: string,
  block: ContentBlock,
): StoredBlock {
  const text = textOf(block);
  if (text.length < MIN_QUOTED_CODE_UNITS) return block;
  for (const [source, stored] of sourcesOf(conversation, message)) {
    const start = stored.indexOf(text);
    if (start >= 0) return { ...withText(block, ''), quotes: { source, start, length: text.length } };
  }
  return block;
}

export function resolveQuotation(
  conversation: Conversation,
  message: string,
  { quotes, ...block }: StoredBlock,
): ContentBlock {
  if (!quotes) return block;
  const stored = sourcesOf(conversation, message).get(quotes.source);
  if (stored === undefined)
    throw new Error(`The message ${message} quotes text that the stream does not hold.`);
  return withText(block, stored.slice(quotes.start, quotes.start + quotes.length));
}

function sourcesOf(conversation: Conversation, message: string): Map<Quotation['source'], string> {
  const streamed = conversation.transcript.open.find(({ id }) => id === message)?.streamed ?? [];
  const sources = new Map<Quotation['source'], string>(streamed.map(({ block, text }) => [block, text]));
  const running = runningPrompt(conversation);
  const prompt = running && byId(conversation.payloads, running.frozenPayload).text;
  return typeof prompt === 'string' ? sources.set('prompt', prompt) : sources;
}

export type MessageEvent =
  | { type: 'message-started'; message: string; role: MessageRole }
  | ({ type: 'text-streamed'; message: string } & StreamedBlock)
  | { type: 'tool-started'; message: string; call: string; name: string }
  | { type: 'tool-output-streamed'; message: string; call: string; text: string; mode: 'append' | 'replace' }
  | { type: 'tool-ended'; message: string; call: string; outcome: ToolOutcome }
  | {
      type: 'message-ended';
      message: string;
      nativeEntry: string;
      content: StoredBlock[];
      lastPart: boolean;
    };

export function isStreamedText({ type }: { type: string }): boolean {
  return type === 'text-streamed' || type === 'tool-output-streamed';
}

export const messageEvolvers: Evolvers<MessageEvent> = {
  'message-started'(conversation, { message, role }, at) {
    announce(conversation, 'message-start', at, addressOf(open(conversation, message, role, null)));
  },

  'text-streamed'(conversation, { message: id, block, kind, text }, at) {
    const message = byId(conversation.transcript.open, id);
    streamedBlock(message, block, kind).text += text;
    const delta: WholeBlock =
      kind === 'text' ? { type: 'text', text } : { type: 'thinking', text, visibility: 'permitted-visible' };
    announce(
      conversation,
      `${kind}-delta`,
      at,
      Object.assign(addressOf(message), update(delta, block, 'append')),
    );
  },

  'tool-started'(conversation, { message: id, call, name }, at) {
    noteCall(conversation, call);
    const message = open(conversation, id, 'tool', call);
    announce(conversation, 'tool-start', at, {
      ...addressOf(message),
      ...update({ type: 'tool-call', call, name, argumentsText: '' }, 0, 'none'),
    });
  },

  'tool-output-streamed'(conversation, { message: id, call, text, mode }, at) {
    const message = byId(conversation.transcript.open, id);
    const output = streamedBlock(message, 0, 'text');
    output.text = mode === 'append' ? output.text + text : text;
    announce(conversation, 'tool-update', at, {
      ...addressOf(message),
      ...update({ type: 'tool-result', call, text, isError: false }, 0, mode),
    });
  },

  'tool-ended'(conversation, { message, call, outcome }, at) {
    noteCall(conversation, call).ended = { outcome, evidence: message };
    conversation.answers = conversation.answers.filter((answer) => answer.call !== call);
    announce(conversation, 'tool-end', at, addressOf(byId(conversation.transcript.open, message)));
  },

  'message-ended'(conversation, event, at) {
    const { transcript } = conversation;
    const message = byId(transcript.open, event.message);
    const content = event.content.map((block) => resolveQuotation(conversation, message.id, block));
    for (const block of content) if (block.type === 'tool-call') noteCall(conversation, block.call);

    const part = message.endedParts;
    const entry = `${message.id}.${part}`;
    const links = { parent: transcript.lastEntry, nativeEntry: event.nativeEntry };
    message.endedParts += 1;
    transcript.lastEntry = entry;
    if (event.lastPart) transcript.open = transcript.open.filter(({ id }) => id !== message.id);
    announce(
      conversation,
      'message-end',
      at,
      { ...addressOf(message), entry, part, lastPart: event.lastPart, updateMode: 'replace', content },
      links,
    );
  },
};

function open(conversation: Conversation, id: string, role: MessageRole, call: string | null): OpenMessage {
  const message = {
    id,
    role,
    request: runningPrompt(conversation)?.request ?? null,
    call,
    openedAt: conversation.transcript.sequence + 1,
    streamed: [],
    endedParts: 0,
  };
  conversation.transcript.open.push(message);
  return message;
}

function streamedBlock(message: OpenMessage, block: number, kind: StreamedBlock['kind']): StreamedBlock {
  const known = message.streamed.find((streamed) => streamed.block === block);
  if (known) return known;
  const started = { block, kind, text: '' };
  message.streamed.push(started);
  return started;
}

function addressOf({ id, role, request }: OpenMessage): Partial<ChatEvent> {
  return { message: id, role, request };
}

function update(delta: WholeBlock, block: number, updateMode: ChatEvent['updateMode']): Partial<ChatEvent> {
  const content: ContentBlock[] = [{ block, fragment: 0, lastFragment: false, ...delta }];
  return { content, updateMode, contentIndex: block < MAX_BLOCKS ? block : null };
}
