import { withAnySignal } from '../../contracts/outages.js';
import { ATTEMPT_TIMEOUT_MS, type DeliveryFailure } from '../domain/webhook.js';
import type { WebhookConfig } from './webhook-config.js';
import { postOf, type WebhookMessage } from './webhook-formats.js';

/** One attempt. Resolves to what went wrong, or to null if the endpoint took the message. */
export async function postMessage(
  config: WebhookConfig,
  id: string,
  message: WebhookMessage,
  cutOff: AbortSignal,
): Promise<DeliveryFailure | null> {
  const { url, body, headers: own } = await postOf(config, id, message);
  const headers = { 'content-type': 'application/json', 'user-agent': 'Decklog', ...own };
  const overdue = AbortSignal.timeout(ATTEMPT_TIMEOUT_MS);
  try {
    return await withAnySignal([overdue, cutOff], async (signal) => {
      const response = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal });
      const { ok, status } = response;
      const code = !ok && config.format === 'slack' ? await codeIn(response) : '';
      await response.body?.cancel().catch(() => undefined);
      return ok ? null : { status, problem: `It answered with HTTP ${status}${code && ` (${code})`}.` };
    });
  } catch (error) {
    if (overdue.aborted) return { problem: `It did not answer within ${ATTEMPT_TIMEOUT_MS / 1000} s.` };
    if (cutOff.aborted) return { problem: 'It had not answered when the server stopped.' };
    // Only the code is kept, since the problem is stored and a message may quote the address.
    const { code = 'no answer' } = ((error as Error).cause ?? {}) as NodeJS.ErrnoException;
    return { problem: `It could not be reached (${code}).` };
  }
}

/** Slack's whole answer is a word such as `channel_is_archived`. Nothing else is kept. */
async function codeIn({ body }: Response): Promise<string> {
  for await (const bytes of body ?? [])
    return /^[a-z_]{1,60}$/.exec(Buffer.from(bytes as Uint8Array).toString())?.[0] ?? '';
  return '';
}
