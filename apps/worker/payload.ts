import { Payload } from '../../libs/contracts/tasks/index.js';
import { DecklogError } from '../../libs/contracts/errors.js';
import { RESULT_LIMITS } from '../../libs/contracts/tasks/result.js';
import { parseStrictJson } from '../../libs/contracts/tasks/strict-json.js';
import { PAYLOAD_CHECK } from '../../libs/contracts/tasks/task.js';
import { asLastLines, asOneLine, requireLines, requireOneLine } from '../../libs/contracts/tasks/text.js';
import { requireValid } from '../../libs/contracts/validation.js';
import { AttemptFailure, type Dialogue, type Work } from './work.js';

export const PAYLOAD_INSTRUCTIONS = [
  'one JSON object that has exactly these fields:',
  '- "status": "completed", or "refused" if you will not or cannot do the task',
  `- "summary": one line of at most ${RESULT_LIMITS.summary} characters`,
  '- "detail": your full answer, or an account of what you did',
].join('\n');

/** Inside a JSON string the quotes would be escaped, so this cannot match within the payload's own text. */
const PAYLOAD_START = /\{\s*"(?:status|summary|detail)"/gi;

const MAX_REPEATS = 2;

/** For an agent's message, in which prose and a code fence may come first. */
export function closingJson(message: string): string | undefined {
  const start = [...message.matchAll(PAYLOAD_START)].at(-1)?.index;
  return start === undefined ? undefined : message.slice(start).trimEnd().replace(/```$/, '');
}

/**
 * Says the text, and asks again for a payload that is missing or malformed. If the model cannot word one, a summary is
 * cut to fit. Failing that, an agent's own words stand in, where there are checks to say whether its work is done.
 */
export async function obtainPayload(
  dialogue: Dialogue,
  text: string,
  { claim: { spec }, report }: Work,
): Promise<Payload> {
  const replies = [await dialogue.say(text)];
  const mended = (): Payload | undefined =>
    replies.map((reply) => readPayload(dialogue, reply, true)).findLast((read) => typeof read !== 'string');
  let read = readPayload(dialogue, replies[0] ?? '');
  while (typeof read === 'string' && replies.length <= MAX_REPEATS) {
    report.log('The answer had no valid payload, so that is asked for again.');
    const again = `Your answer could not be read: ${read}\n\nIf the task is not finished, go on with it. Do nothing twice. Then end with ${PAYLOAD_INSTRUCTIONS}`;
    try {
      replies.push(await dialogue.say(again));
    } catch (error) {
      const payload = error instanceof AttemptFailure && error.status !== 'cancelled' && mended();
      if (payload) return payload;
      throw error;
    }
    read = readPayload(dialogue, replies.at(-1) ?? '');
  }
  const payload = typeof read === 'string' ? mended() : read;
  if (payload) return payload;
  if (spec.kind === 'api' || spec.checks.every((command) => command === PAYLOAD_CHECK))
    throw invalid(read as string);
  const words = replies.find((reply) => reply.trim()) ?? 'The agent gave no account of its work.';
  return {
    status: replies.some((reply) => /"status"\s*:\s*"refused"/i.test(reply)) ? 'refused' : 'completed',
    summary: asSummary(words),
    detail: asLastLines(words, RESULT_LIMITS.detail),
  };
}

/** Gives the payload, or what is wrong with it. */
function readPayload(dialogue: Dialogue, reply: string, mends = false): Payload | string {
  const json = dialogue.payloadIn(reply);
  if (json === undefined) return 'The final message does not close with a payload.';
  try {
    const value = parseStrictJson(json, 'payload') as { status?: unknown } | null;
    if (dialogue.statusInAnyCase && typeof value?.status === 'string')
      value.status = value.status.toLowerCase();
    const payload = requireValid(Payload, value, 'payload');
    return requireFit(
      mends ? { ...payload, summary: asSummary(payload.summary.trim() || payload.detail) } : payload,
    );
  } catch (error) {
    if (error instanceof DecklogError || error instanceof AttemptFailure) return error.message;
    throw error;
  }
}

function asSummary(text: string): string {
  const characters = Array.from(asOneLine(text, RESULT_LIMITS.detail));
  if (characters.length <= RESULT_LIMITS.summary) return characters.join('') || '…';
  return `${characters.slice(0, RESULT_LIMITS.summary - 1).join('')}…`;
}

function requireFit(payload: Payload): Payload {
  const { length } = Array.from(payload.summary);
  if (length === 0 || length > RESULT_LIMITS.summary)
    throw invalid(`payload.summary has ${length} characters, and must have 1 to ${RESULT_LIMITS.summary}`);
  requireOneLine('payload.summary', payload.summary);
  requireLines('payload.detail', payload.detail, RESULT_LIMITS.detail);
  return payload;
}

function invalid(message: string): AttemptFailure {
  return new AttemptFailure('invalid_output', 'invalid_payload', message);
}
