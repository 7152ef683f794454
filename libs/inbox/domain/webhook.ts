import { WebhookStatus } from '../../contracts/index.js';
import { timeAfter } from '../../conversations/index.js';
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
  /** How many messages it never got, and when and why the last was given up. */
  givenUp: WebhookStatus['givenUp'];
}

export type WebhookEvent =
  | { type: 'webhook-started' }
  | { type: 'delivery-claimed'; message: EventRef; attempt: string; until: string }
  | { type: 'delivery-succeeded'; message: EventRef }
  | { type: 'delivery-failed'; message: EventRef; problem: string; retryAt: string }
  | { type: 'delivery-abandoned'; message: EventRef; problem: string };

export const NEW_WEBHOOK: WebhookState = {
  checkpoint: null,
  claim: null,
  failing: null,
  deliveredAt: null,
  givenUp: null,
};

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
      case 'delivery-abandoned': {
        const givenUp = { messages: (webhook.givenUp?.messages ?? 0) + 1, at, problem: event.problem };
        return { ...webhook, checkpoint: event.message, failing: null, givenUp };
      }
      case 'delivery-failed': {
        const { attempts = 0, since = at } = webhook.failing ?? {};
        const { problem, retryAt } = event;
        return { ...webhook, failing: { attempts: attempts + 1, since, problem, retryAt } };
      }
    }
  },
};

export const ATTEMPT_TIMEOUT_MS = 15_000;
/** The margin over an attempt is for its two appends, and for clocks that differ between servers. */
const CLAIM_MS = 2 * ATTEMPT_TIMEOUT_MS;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 60 * 60 * 1000;
const PATIENCE_MS = { outage: 3 * 24 * 60 * 60 * 1000, refusal: 10 * 60 * 1000 };
/** These ask for another try. */
const PASSING_STATUSES = [408, 409, 425, 429];
/** These are about the message itself, or say that the address is gone for good. */
const FINAL_STATUSES = [400, 410, 413, 415, 422];

export interface DeliveryFailure {
  problem: string;
  /** Of the answer, if there was one. */
  status?: number;
}

/** Any other refusal is of the address or the key, and may be from a receiver that is just being deployed. */
function patienceMs({ status = 503 }: DeliveryFailure): number {
  if (FINAL_STATUSES.includes(status)) return 0;
  return status >= 500 || PASSING_STATUSES.includes(status) ? PATIENCE_MS.outage : PATIENCE_MS.refusal;
}

export interface DeliveryAttempt {
  id: string;
  message: EventRef;
  /** The checkpoint after which that message was found to be the next. */
  after: EventRef | null;
  /** A server that has just started does not wait out a backoff: it may have been restarted to mend the fault. */
  skipsBackoff: boolean;
}

export function startWebhook(webhook: WebhookState | null): WebhookEvent[] {
  return webhook ? [] : [{ type: 'webhook-started' }];
}

/** In milliseconds since the epoch. */
export function nextAttemptAt({ claim, failing }: WebhookState, skipsBackoff: boolean): number {
  if (claim) return Date.parse(claim.until);
  return failing && !skipsBackoff ? Date.parse(failing.retryAt) : 0;
}

/** Of servers that claim at once, one's append has the expected revision. The others decide again, and get nothing. */
export function claimDelivery(webhook: WebhookState, attempt: DeliveryAttempt, at: string): WebhookEvent[] {
  if (!isNext(webhook, attempt) || nextAttemptAt(webhook, attempt.skipsBackoff) > Date.parse(at)) return [];
  const until = timeAfter(at, CLAIM_MS);
  return [{ type: 'delivery-claimed', message: attempt.message, attempt: attempt.id, until }];
}

/** A success counts even if its claim has lapsed. A failure does not, since it would end another's claim. */
export function concludeDelivery(
  webhook: WebhookState,
  attempt: DeliveryAttempt,
  failure: DeliveryFailure | null,
  at: string,
): WebhookEvent[] {
  const { message } = attempt;
  if (!isNext(webhook, attempt)) return [];
  if (failure === null) return [{ type: 'delivery-succeeded', message }];
  if (webhook.claim?.attempt !== attempt.id) return [];
  const { attempts = 0, since = at } = webhook.failing ?? {};
  const { problem } = failure;
  const lastAt = timeAfter(since, patienceMs(failure));
  if (at >= lastAt) return [{ type: 'delivery-abandoned', message, problem }];
  const retryAt = timeAfter(at, Math.min(FIRST_RETRY_MS * 2 ** attempts, LONGEST_RETRY_MS));
  return [{ type: 'delivery-failed', message, problem, retryAt: retryAt < lastAt ? retryAt : lastAt }];
}

function isNext({ checkpoint }: WebhookState, { after }: DeliveryAttempt): boolean {
  return checkpoint?.stream === after?.stream && checkpoint?.revision === after?.revision;
}
