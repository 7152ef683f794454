import { setTimeout as delay } from 'node:timers/promises';
import { isRetryable } from '../../libs/client/options.js';
import { DecklogError } from '../../libs/contracts/errors.js';

const PAUSE_MS = 500;

export function isPassing(error: unknown): boolean {
  return error instanceof DecklogError && isRetryable(error.code);
}

/** Repeats a call that is safe to repeat for as long as the server is away or busy, or until the signal aborts. */
export async function persist<Answer>(call: () => Promise<Answer>, signal: AbortSignal): Promise<Answer> {
  while (true) {
    try {
      return await call();
    } catch (error) {
      if (!isPassing(error) || signal.aborted) throw error;
      await delay(PAUSE_MS);
    }
  }
}
