import { textOf, withText, type ContentBlock } from '../../../contracts/index.js';
import { byId, type Conversation } from '../conversation.js';
import { runningPrompt } from '../queue/queue-states.js';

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
