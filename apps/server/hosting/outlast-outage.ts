import { setTimeout as delay } from 'node:timers/promises';
import { DecklogError, ERROR_STATUS } from '../../../libs/contracts/index.js';

export const RETRY_DELAY_MS = 500;

export function isOutage(error: unknown): boolean {
  return error instanceof DecklogError && ERROR_STATUS[error.code] === ERROR_STATUS.unavailable;
}

/** Repeats work that is safe to repeat for as long as the log is away, or until the signal aborts. */
export async function outlastOutage<Result>(
  work: () => Promise<Result>,
  signal: AbortSignal,
): Promise<Result> {
  while (true) {
    try {
      return await work();
    } catch (error) {
      if (!isOutage(error) || signal.aborted) throw error;
      await delay(RETRY_DELAY_MS);
    }
  }
}
