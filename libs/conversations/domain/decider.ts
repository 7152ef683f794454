import { produce } from 'immer';
import type { Decider } from '../../event-sourcing/index.js';
import { controlEvolvers, isMove } from './access/connections.js';
import { grantEvolvers } from './access/grants.js';
import { landingEvolvers } from './landing/landing.js';
import { importEvolvers } from './lifecycle/imports.js';
import { lifecycleEvolvers, newConversation } from './lifecycle/lifecycle.js';
import { draftEvolvers } from './prompts/drafts.js';
import { queueEvolvers } from './prompts/queue.js';
import { uploadEvolvers } from './prompts/uploads.js';
import { requestEvolvers } from './requests/admission.js';
import { reviewEvolvers } from './review/comments.js';
import { forkEvolvers } from './review/forks.js';
import { undoEvolvers } from './review/undo.js';
import { budgetEvolvers } from './runs/budget.js';
import { runEvolvers } from './runs/runs.js';
import type { Conversation, Evolvers } from './state/conversation.js';
import { isStreamedText, type ConversationEvent, type LaterEvent } from './state/events.js';
import { isUnderWay, neverRan } from './state/queries.js';
import { stopEvolvers } from './stops/begin-stop.js';
import { confirmationEvolvers } from './stops/confirmations.js';
import { approvalEvolvers } from './turns/approvals.js';
import { checkoutEvolvers } from './turns/checkout.js';
import { compactionEvolvers } from './turns/compaction.js';
import { dialogEvolvers } from './turns/dialogs.js';
import { messageEvolvers } from './turns/messages.js';
import { modelEvolvers } from './turns/models.js';
import { policyEvolvers, revisionEvolvers } from './turns/policy.js';
import { unpromptedEvolvers } from './turns/unprompted.js';

/** Older ones leave the open records. The chat feed and the log still have them. */
const MAX_UNRUN_PROMPTS = 100;

/** Each concept's file has its rules, which decide on events, and then its evolvers, which fold them into the state. */
const evolvers: Evolvers<LaterEvent> = {
  ...approvalEvolvers,
  ...budgetEvolvers,
  ...lifecycleEvolvers,
  ...checkoutEvolvers,
  ...compactionEvolvers,
  ...confirmationEvolvers,
  ...controlEvolvers,
  ...dialogEvolvers,
  ...draftEvolvers,
  ...grantEvolvers,
  ...importEvolvers,
  ...landingEvolvers,
  ...messageEvolvers,
  ...modelEvolvers,
  ...policyEvolvers,
  ...queueEvolvers,
  ...requestEvolvers,
  ...reviewEvolvers,
  ...undoEvolvers,
  ...forkEvolvers,
  ...revisionEvolvers,
  ...runEvolvers,
  ...stopEvolvers,
  ...unpromptedEvolvers,
  ...uploadEvolvers,
};

function evolve(conversation: Conversation | null, event: ConversationEvent, at: string): Conversation {
  if (event.type === 'conversation-created') return newConversation(event, at);
  if (!conversation) throw new Error(`A conversation cannot begin with ${event.type}.`);
  const evolver = evolvers[event.type] as (conversation: Conversation, event: LaterEvent, at: string) => void;
  const change = (draft: Conversation): void => {
    evolver(draft, event, at);
    if (event.type in messageEvolvers) draft.lastActivityAt = at;
    if (event.observed !== undefined) draft.run.observed = event.observed;
  };
  if (!isStreamedText(event) && !isMove(event)) return produce(conversation, change);
  const copy = isMove(event) ? { ...conversation } : copyForStreaming(conversation);
  change(copy);
  return copy;
}

/** Nearly all events are streamed text, and copying the little that it changes costs a fraction of a draft. */
function copyForStreaming(conversation: Conversation): Conversation {
  const openMessages = conversation.openMessages.map((message) => ({
    ...message,
    streamed: message.streamed.map((block) => ({ ...block })),
  }));
  return { ...conversation, run: { ...conversation.run }, openMessages };
}

export const conversationStreams: Decider<Conversation | null, ConversationEvent> = {
  category: 'conversation',
  types: { ...evolvers, 'conversation-created': true },
  initial: null,
  evolve,
  // Its text may have `pieces` since version 2. A release that would pass over them must refuse the event.
  upcasters: { 'request-admitted': [(unchanged) => unchanged] },
  forgetClosed: (conversation, events) =>
    conversation && (events.every(isStreamedText) ? conversation : forgetClosed(conversation)),
};

/** Drops what a decision closed. The chat feed has each record's final form, and the log its whole life. */
function forgetClosed(conversation: Conversation): Conversation {
  const { grants, connections, absences, confirmations, uploads, drafts, payloads, questions } = conversation;
  // A prompt that never ran stays in sight until a later one has, so that its author finds it on coming back.
  const unrun = conversation.queue.filter(({ state }) => neverRan(state)).slice(-MAX_UNRUN_PROMPTS);
  const queue = keep(conversation.queue, (item) => isUnderWay(item.state) || unrun.includes(item));
  const ended = new Set(connections.filter(({ state }) => state === 'revoked').map(({ id }) => id));
  return {
    ...conversation,
    request: null,
    grants: keep(grants, ({ state }) => state === 'active'),
    connections: ended.size === 0 ? connections : connections.filter(({ id }) => !ended.has(id)),
    absences: ended.size === 0 ? absences : absences.filter(({ connection }) => !ended.has(connection)),
    confirmations: keep(confirmations, ({ state }) => state === 'pending' || state === 'confirmed'),
    uploads: keep(uploads, ({ state }) => state !== 'sent' && state !== 'rejected' && state !== 'discarded'),
    drafts: keep(drafts, ({ state }) => state === 'unsent'),
    payloads: keep(payloads, ({ id }) => queue.some(({ frozenPayload }) => frozenPayload === id)),
    queue,
    questions: keep(questions, ({ state }) => state !== 'closed'),
  };
}

/** Returns the same list when nothing goes, so that readers need not look through it again. */
function keep<Item>(items: Item[], isOpen: (item: Item) => boolean): Item[] {
  return items.every(isOpen) ? items : items.filter(isOpen);
}
