import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import pRetry from 'p-retry';
import { DecklogError, ERROR_STATUS } from './errors.js';

export const RETRY_DELAY_MS = 500;

export function isOutage(error: unknown): boolean {
  return error instanceof DecklogError && ERROR_STATUS[error.code] === ERROR_STATUS.unavailable;
}

/** Repeats work that is safe to repeat while its failure will pass. After an abort, the next failure is the last. */
export function outlastOutage<Result>(
  work: () => Promise<Result>,
  signal: AbortSignal,
  willPass: (error: unknown) => boolean = isOutage,
): Promise<Result> {
  return pRetry(work, {
    retries: Infinity,
    factor: 1,
    minTimeout: RETRY_DELAY_MS,
    shouldRetry: ({ error }) => willPass(error) && !signal.aborted,
  });
}

/** Stops waiting after this long, and then gives nothing. The work goes on, and the wait keeps no process alive. */
export function within<Result>(
  patienceMs: number,
  work: Result | Promise<Result>,
): Promise<Result | undefined> {
  return Promise.race([work, delay(patienceMs, undefined, { ref: false })]);
}

/**
 * Gives the work a signal that aborts with any of these. `AbortSignal.any` is not for a signal that outlives the work:
 * Node 20 leaves a note on it for each call, for ever.
 */
export async function withAnySignal<Result>(
  signals: AbortSignal[],
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const any = new AbortController();
  const relay = (): void => any.abort(signals.find(({ aborted }) => aborted)?.reason);
  setMaxListeners(0, ...signals);
  for (const signal of signals) signal.addEventListener('abort', relay);
  if (signals.some(({ aborted }) => aborted)) relay();
  try {
    return await work(any.signal);
  } finally {
    for (const signal of signals) signal.removeEventListener('abort', relay);
  }
}
