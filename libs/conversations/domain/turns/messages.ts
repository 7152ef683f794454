import {
  splitIntoParts,
  textOf,
  withText,
  type ContentBlock,
  type MessageObservation,
  type WholeBlock,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation, Evolvers, OpenMessage, ToolCall } from '../state/conversation.js';
import type { ConversationEvent, TranscriptEvent } from '../state/events.js';
import { byId, isBeingForceStopped, runningPrompt, timeAfter } from '../state/queries.js';
import type { Quotation, StoredBlock, StreamedBlock } from '../state/shapes.js';

export function observeMessage(
  conversation: Conversation,
  observation: MessageObservation,
  context: CommandContext,
): ConversationEvent[] {
  if (observation.type === 'model-retrying') {
    const { problem, code, attempt, maxAttempts, delayMs } = observation;
    return [
      ...closeOpenMessages(conversation),
      ...notice(problem, context),
      { type: 'model-retry-scheduled', code, attempt, maxAttempts, nextAt: timeAfter(context.at, delayMs) },
    ];
  }
  const { message } = observation;
  const open = conversation.openMessages.find(({ id }) => id === message);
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
      // While the processes are being killed, a harness may see its tool die first and report an ordinary failure.
      const outcome =
        observation.outcome === 'completed' && observation.isError && isBeingForceStopped(conversation)
          ? 'uncertain'
          : observation.outcome;
      const { blocked } = observation;
      return call ? [{ type: 'tool-ended', message, call, outcome, ...(blocked && { blocked }) }] : [];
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
  return conversation.openMessages.flatMap((message) => {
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
  if (call === null) return streamed.map(wholeBlockOf);
  return [{ type: 'tool-result', call, text: streamed[0]?.text ?? '', isError: true }];
}

export function wholeBlockOf({ kind, text }: StreamedBlock): WholeBlock {
  return kind === 'text'
    ? { type: 'text', text }
    : { type: 'thinking', text, visibility: 'permitted-visible' };
}

/** A reference takes about this much room itself. */
const MIN_QUOTED_CODE_UNITS = 48;

function quoteWherePossible(conversation: Conversation, message: string, block: ContentBlock): StoredBlock {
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
  const streamed = conversation.openMessages.find(({ id }) => id === message)?.streamed ?? [];
  const sources = new Map<Quotation['source'], string>(streamed.map(({ block, text }) => [block, text]));
  const running = runningPrompt(conversation);
  const prompt = running && byId(conversation.payloads, running.frozenPayload).text;
  return typeof prompt === 'string' ? sources.set('prompt', prompt) : sources;
}

export const messageEvolvers: Evolvers<TranscriptEvent> = {
  'message-started'(conversation, { message: id, role }) {
    conversation.openMessages.push({ id, role, call: null, streamed: [], endedParts: 0 });
  },
  'text-streamed'({ openMessages }, { message, block, kind, text }) {
    streamedBlock(byId(openMessages, message), block, kind).text += text;
  },
  'tool-started'(conversation, { message: id, call }) {
    noteCall(conversation, call);
    conversation.openMessages.push({ id, role: 'tool', call, streamed: [], endedParts: 0 });
  },
  'tool-output-streamed'({ openMessages }, { message, text, mode }) {
    const output = streamedBlock(byId(openMessages, message), 0, 'text');
    output.text = mode === 'append' ? output.text + text : text;
  },
  'tool-ended'(conversation, { message, call, outcome }) {
    noteCall(conversation, call).ended = { outcome, evidence: message };
    conversation.answers = conversation.answers.filter((answer) => answer.call !== call);
  },
  'message-ended'(conversation, { message, content, lastPart }) {
    for (const block of content) if (block.type === 'tool-call') noteCall(conversation, block.call);
    byId(conversation.openMessages, message).endedParts += 1;
    conversation.hasHistory = true;
    if (lastPart) conversation.openMessages = conversation.openMessages.filter(({ id }) => id !== message);
  },
};

function streamedBlock(message: OpenMessage, block: number, kind: StreamedBlock['kind']): StreamedBlock {
  const known = message.streamed.find((streamed) => streamed.block === block);
  if (known) return known;
  const started = { block, kind, text: '' };
  message.streamed.push(started);
  return started;
}

export function noteCall(conversation: Conversation, id: string): ToolCall {
  const known = conversation.calls.find((call) => call.id === id);
  if (known) return known;
  const call = { id, allowed: false, ended: null };
  conversation.calls.push(call);
  return call;
}
