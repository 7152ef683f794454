import type { Conversation } from '../conversation.js';
import { isUnderWay, MAX_UNRUN_PROMPTS, neverRan } from '../queue/queue-states.js';

/** Drops what a decision closed. The read model has each record's final form, and the log its whole life. */
export function forgetClosed(conversation: Conversation): Conversation {
  const { binding } = conversation;
  const receipts = keep(conversation.receipts, ({ state }) => state === 'admitted' || isUnderWay(state));
  // A prompt that never ran stays in sight until a later one has, so that its author finds it on coming back.
  const unrun = conversation.queue.filter(({ state }) => neverRan(state)).slice(-MAX_UNRUN_PROMPTS);
  const queue = keep(conversation.queue, (item) => isUnderWay(item.state) || unrun.includes(item));
  const decisions = keep(conversation.decisions, ({ state }) => state === 'pending');
  const ended = new Set(
    conversation.connections.filter(({ state }) => state === 'revoked').map(({ id }) => id),
  );
  return {
    ...conversation,
    receipts,
    queue,
    decisions,
    connections: keep(conversation.connections, ({ state }) => state !== 'revoked'),
    requests: keep(conversation.requests, ({ id }) => receipts.some(({ request }) => request === id)),
    payloads: keep(conversation.payloads, ({ id }) =>
      queue.some(({ frozenPayload }) => frozenPayload === id),
    ),
    questions: keep(conversation.questions, (question) => decisions.some(({ id }) => id === question.id)),
    absences: keep(conversation.absences, ({ connection }) => !ended.has(connection)),
    grants: keep(conversation.grants, ({ state }) => state === 'active'),
    confirmations: keep(
      conversation.confirmations,
      ({ state }) => state === 'pending' || state === 'confirmed',
    ),
    drafts: keep(conversation.drafts, ({ state }) => state === 'unsent'),
    uploads: keep(
      conversation.uploads,
      ({ state }) => state !== 'sent' && state !== 'rejected' && state !== 'discarded',
    ),
    approvals: keep(conversation.approvals, ({ state }) => state === 'pending'),
    stops: keep(conversation.stops, ({ id }) => id === binding.stop),
    evidence: keep(conversation.evidence, ({ stop }) => stop === binding.stop),
    announced: [],
  };
}

/** Returns the same list when nothing goes, which is how readers tell that it did not change. */
function keep<Item>(items: Item[], isOpen: (item: Item) => boolean): Item[] {
  return items.every(isOpen) ? items : items.filter(isOpen);
}
