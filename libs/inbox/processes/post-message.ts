import { ATTEMPT_TIMEOUT_MS } from '../domain/deliveries.js';
import type { WebhookConfig } from './webhook-config.js';

/** One signed attempt. Resolves to what went wrong, or to null if the endpoint took the message. */
export async function postMessage(
  { url, secret }: WebhookConfig,
  id: string,
  payload: object,
  cutOff: AbortSignal,
): Promise<string | null> {
  const { Webhook } = await import('standardwebhooks');
  const body = JSON.stringify(payload);
  const now = new Date();
  const headers = {
    'content-type': 'application/json',
    'user-agent': 'Decklog',
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': new Webhook(secret).sign(id, now, body),
  };
  const overdue = AbortSignal.timeout(ATTEMPT_TIMEOUT_MS);
  try {
    const signal = AbortSignal.any([overdue, cutOff]);
    const response = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal });
    await response.body?.cancel().catch(() => undefined);
    return response.ok ? null : `It answered with HTTP ${response.status}.`;
  } catch (error) {
    if (overdue.aborted) return `It did not answer within ${ATTEMPT_TIMEOUT_MS / 1000} s.`;
    if (cutOff.aborted) return 'It had not answered when the server stopped.';
    // Only the code is kept, since the problem is stored and a message may quote the address.
    const { code = 'no answer' } = ((error as Error).cause ?? {}) as NodeJS.ErrnoException;
    return `It could not be reached (${code}).`;
  }
}
