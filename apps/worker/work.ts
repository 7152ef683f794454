import type { DecklogClient, Reporter, WorkerApi } from '../../libs/client/index.js';
import { isPassing } from '../../libs/client/options.js';
import { DecklogError } from '../../libs/contracts/errors.js';
import { outlastOutage } from '../../libs/contracts/outages.js';
import {
  Payload,
  requireLines,
  requireOneLine,
  RESULT_LIMITS,
  type Claim,
  type Result,
  type ResultModel,
  type ResultStatus,
  type WorkerKind,
} from '../../libs/contracts/tasks/index.js';
import { parseStrictJson } from '../../libs/contracts/tasks/strict-json.js';
import { requireValid } from '../../libs/contracts/validation.js';

/** What an attempt has learnt so far. It goes into the result however the attempt ends. */
export type Findings = Pick<Result, 'summary' | 'detail' | 'checks' | 'model' | 'usage'>;

/** One attempt under way. */
export interface Work {
  claim: Claim;
  api: WorkerApi;
  client: DecklogClient;
  report: Reporter;
  findings: Findings;
  /** Aborts on a cancel, the timeout, the loss of the claim, or the worker's own stop. */
  signal: AbortSignal;
}

/** The part of an attempt that differs between the two kinds of worker. */
export interface Performer {
  kind: WorkerKind;
  /** Every result of an `api` worker names it, even one for a request that was never answered. */
  model?: ResultModel;
  /** Fails with an `AttemptFailure`. */
  perform(work: Work): Promise<Payload>;
}

/** Why an attempt is not `completed`, as its result will say it. */
export class AttemptFailure extends Error {
  override readonly name: string = 'AttemptFailure';

  constructor(
    readonly status: Exclude<ResultStatus, 'completed'>,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export const PAYLOAD_INSTRUCTIONS = [
  'one JSON object that has exactly these fields:',
  '- "status": "completed", or "refused" if you will not or cannot do the task',
  `- "summary": one line of at most ${RESULT_LIMITS.summary} characters`,
  '- "detail": your full answer, or an account of what you did',
].join('\n');

/** Inside a JSON string the quotes would be escaped, so this cannot match within the payload's own text. */
const PAYLOAD_START = /\{\s*"(?:status|summary|detail)"/gi;

/** For a whole answer. A payload that does not fit a result is refused, never cut to fit. */
export function parsePayload(text: string, { statusInAnyCase = false } = {}): Payload {
  try {
    const value = parseStrictJson(text, 'payload') as { status?: unknown } | null;
    if (statusInAnyCase && typeof value?.status === 'string') value.status = value.status.toLowerCase();
    return requireFit(requireValid(Payload, value, 'payload'));
  } catch (error) {
    throw error instanceof DecklogError ? invalid(error.message) : error;
  }
}

/** For an agent's message, in which prose and a code fence may come first. */
export function closingPayload(message: string): Payload {
  const start = [...message.matchAll(PAYLOAD_START)].at(-1)?.index;
  if (start === undefined) throw invalid('The final message does not close with a payload.');
  return parsePayload(message.slice(start).trimEnd().replace(/```$/, ''));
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

/** Repeats a call that is safe to repeat for as long as the server is away or busy, or until the signal aborts. */
export function persist<Answer>(call: () => Promise<Answer>, signal: AbortSignal): Promise<Answer> {
  return outlastOutage(call, signal, isPassing);
}
