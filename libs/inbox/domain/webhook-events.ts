import type { Decider } from '../../event-sourcing/index.js';

/** An event of the log. Unlike a position, this is the same in every copy of the log. */
export interface EventRef {
  stream: string;
  revision: number;
}

export interface WebhookState {
  /** The event behind the last message that is done with. Null until then, when the webhook's own start stands in. */
  checkpoint: EventRef | null;
  /** The one attempt that may be under way. */
  claim: { attempt: string; until: string } | null;
  /** Of the message after the checkpoint. */
  failing: { attempts: number; since: string; problem: string; retryAt: string } | null;
  deliveredAt: string | null;
}

export type WebhookEvent =
  | { type: 'webhook-started' }
  | { type: 'delivery-claimed'; message: EventRef; attempt: string; until: string }
  | { type: 'delivery-succeeded'; message: EventRef }
  | { type: 'delivery-failed'; message: EventRef; problem: string; retryAt: string }
  | { type: 'delivery-abandoned'; message: EventRef; problem: string };

export const NEW_WEBHOOK: WebhookState = { checkpoint: null, claim: null, failing: null, deliveredAt: null };

/** `webhook-<name>`. It holds neither the address nor the secret. */
export const webhookStreams: Decider<WebhookState | null, WebhookEvent> = {
  category: 'webhook',
  types: {
    'webhook-started': true,
    'delivery-claimed': true,
    'delivery-succeeded': true,
    'delivery-failed': true,
    'delivery-abandoned': true,
  },
  initial: null,
  evolve(before, event, at) {
    const webhook = { ...(before ?? NEW_WEBHOOK), claim: null };
    switch (event.type) {
      case 'webhook-started':
        return webhook;
      case 'delivery-claimed':
        return { ...webhook, claim: { attempt: event.attempt, until: event.until } };
      case 'delivery-succeeded':
        return { ...webhook, checkpoint: event.message, failing: null, deliveredAt: at };
      case 'delivery-abandoned':
        return { ...webhook, checkpoint: event.message, failing: null };
      case 'delivery-failed': {
        const { attempts = 0, since = at } = webhook.failing ?? {};
        const { problem, retryAt } = event;
        return { ...webhook, failing: { attempts: attempts + 1, since, problem, retryAt } };
      }
    }
  },
};
