import type { EventRef, WebhookEvent, WebhookState } from './webhook-events.js';

export const ATTEMPT_TIMEOUT_MS = 15_000;
/** The margin over an attempt is for its two appends, and for clocks that differ between servers. */
const CLAIM_MS = 2 * ATTEMPT_TIMEOUT_MS;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 60 * 60 * 1000;
const GIVE_UP_AFTER_MS = 3 * 24 * 60 * 60 * 1000;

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
  problem: string | null,
  at: string,
): WebhookEvent[] {
  const { message } = attempt;
  if (!isNext(webhook, attempt)) return [];
  if (problem === null) return [{ type: 'delivery-succeeded', message }];
  if (webhook.claim?.attempt !== attempt.id) return [];
  const { attempts = 0, since = at } = webhook.failing ?? {};
  if (at >= timeAfter(since, GIVE_UP_AFTER_MS)) return [{ type: 'delivery-abandoned', message, problem }];
  const retryAt = timeAfter(at, Math.min(FIRST_RETRY_MS * 2 ** attempts, LONGEST_RETRY_MS));
  return [{ type: 'delivery-failed', message, problem, retryAt }];
}

function isNext({ checkpoint }: WebhookState, { after }: DeliveryAttempt): boolean {
  return checkpoint?.stream === after?.stream && checkpoint?.revision === after?.revision;
}

function timeAfter(at: string, milliseconds: number): string {
  return new Date(Date.parse(at) + milliseconds).toISOString();
}
