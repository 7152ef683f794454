import { setTimeout as delay } from 'node:timers/promises';
import type { Work } from '../attempt/work.js';

/** For a provider that does not say how long to wait. They come to about two minutes. */
const BACKOFF_SECONDS = [1, 2, 4, 8, 16, 32, 60];

/** What the errors of both SDKs have, if the provider answered. One in mid-stream has only a type. */
export type ProviderError = Error & { status?: number; type?: string | null; headers?: Headers };

/**
 * Repeats a request for as long as the provider is busy, within one attempt and its timeout. The SDKs' own retries
 * would wait without a word in the execution's log, and OpenAI's cannot be cancelled.
 */
export async function outwaitProvider<Answer>(
  ask: () => Promise<Answer>,
  { claim, report, signal }: Work,
): Promise<Answer> {
  const backoffs = [...BACKOFF_SECONDS];
  while (true) {
    try {
      return await ask();
    } catch (thrown) {
      const error = thrown as ProviderError;
      const seconds = isBusy(error) ? (secondsAskedFor(error) ?? backoffs.shift()) : undefined;
      if (seconds === undefined) throw error;
      report.log(`The provider is busy (${error.status ?? 'overloaded'}). Trying again in ${seconds} s.`);
      await delay(Math.min(seconds, claim.spec.timeoutSeconds) * 1000, undefined, { signal });
    }
  }
}

/** OpenAI also answers 429 when the account has no credit left. */
function isBusy({ status = 0, type, headers }: ProviderError): boolean {
  if (headers?.get('x-should-retry') === 'false' || type === 'insufficient_quota') return false;
  return status === 408 || status === 429 || status >= 500 || type === 'overloaded_error';
}

function secondsAskedFor({ headers }: ProviderError): number | undefined {
  const after = headers?.get('retry-after') ?? '';
  const seconds = /^[\d.]+$/.test(after) ? Number(after) : (Date.parse(after) - Date.now()) / 1000;
  return seconds > 0 ? Math.ceil(seconds) : undefined;
}
