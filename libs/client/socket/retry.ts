import type { ErrorCode } from '../../contracts/errors.js';
import type { ClientOptions } from '../options.js';

const FIRST_DELAY_MS = 100;

export function isRetryable(code: ErrorCode): boolean {
  return code === 'unavailable' || code === 'busy' || code === 'rate_limited';
}

/** Exponential, with jitter so that the clients of a restarted server do not all return at once. */
export function retryDelayMs(earlierAttempts: number, { maxRetryDelayMs = 5000 }: ClientOptions): number {
  return Math.min(FIRST_DELAY_MS * 2 ** earlierAttempts, maxRetryDelayMs) * (0.5 + Math.random() / 2);
}
