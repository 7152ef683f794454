import { produce } from 'immer';
import type { Decider } from '../../event-sourcing/index.js';
import { controlEvolvers } from './access/connections.js';
import { grantEvolvers } from './access/grants.js';
import { importEvolvers } from './lifecycle/imports.js';
import { catalogueEvolvers, newConversation } from './lifecycle/lifecycle.js';
import { draftEvolvers } from './prompts/drafts.js';
import { queueEvolvers } from './prompts/queue.js';
import { uploadEvolvers } from './prompts/uploads.js';
import { requestEvolvers } from './requests/admission.js';
import { runEvolvers } from './runs/runs.js';
import type { Conversation, Evolvers } from './state/conversation.js';
import type { ConversationEvent, LaterEvent } from './state/events.js';
import { isUnderWay, MAX_UNRUN_PROMPTS, neverRan } from './state/queries.js';
import { stopEvolvers } from './stops/begin-stop.js';
import { confirmationEvolvers } from './stops/confirmations.js';
import { approvalEvolvers } from './turns/approvals.js';
import { checkoutEvolvers } from './turns/checkout.js';
import { compactionEvolvers } from './turns/compaction.js';
import { isStreamedText, messageEvolvers } from './turns/messages.js';
import { policyEvolvers } from './turns/policy.js';

const evolvers: Evolvers<LaterEvent> = {
  ...approvalEvolvers,
  ...catalogueEvolvers,
  ...checkoutEvolvers,
  ...compactionEvolvers,
  ...confirmationEvolvers,
  ...controlEvolvers,
  ...draftEvolvers,
  ...grantEvolvers,
  ...importEvolvers,
  ...messageEvolvers,
  ...policyEvolvers,
  ...queueEvolvers,
  ...requestEvolvers,
  ...runEvolvers,
  ...stopEvolvers,
  ...uploadEvolvers,
};

function evolve(conversation: Conversation | null, event: ConversationEvent, at: string): Conversation {
  if (event.type === 'conversation-created') return newConversation(event, at);
  if (!conversation) throw new Error(`A conversation cannot begin with ${event.type}.`);
  const evolver = evolvers[event.type] as (conversation: Conversation, event: LaterEvent, at: string) => void;
  const change = (draft: Conversation): void => {
    evolver(draft, event, at);
    if (event.observed !== undefined) draft.run.observed = event.observed;
  };
  if (!isStreamedText(event)) return produce(conversation, change);
  const copy = copyForStreaming(conversation);
  change(copy);
  return copy;
}

/** Nearly all events are streamed text, and copying the little that it changes costs a fraction of a draft. */
function copyForStreaming(conversation: Conversation): Conversation {
  const { run, transcript, announced } = conversation;
  const open = transcript.open.map((message) => ({
    ...message,
    streamed: message.streamed.map((block) => ({ ...block })),
  }));
  return { ...conversation, run: { ...run }, transcript: { ...transcript, open }, announced: [...announced] };
}

export const conversationStreams: Decider<Conversation | null, ConversationEvent> = {
  category: 'conversation',
  types: { ...evolvers, 'conversation-created': true },
  initial: null,
  evolve,
  // Its text may have `pieces` since version 2. A release that would pass over them must refuse the event.
  upcasters: { 'request-admitted': [(unchanged) => unchanged] },
  forgetClosed: (conversation, events) =>
    conversation &&
    (events.every(isStreamedText) ? { ...conversation, announced: [] } : forgetClosed(conversation)),
};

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
