import { produce } from 'immer';
import type { Decider } from '../../event-sourcing/index.js';
import { approvalEvolvers } from './approvals/approval-events.js';
import { catalogueEvolvers, newConversation } from './catalogue/catalogue-events.js';
import { checkoutEvolvers } from './checkout/checkout-events.js';
import { compactionEvolvers } from './compaction/compaction-events.js';
import { confirmationEvolvers } from './confirmations/confirmation-events.js';
import { controlEvolvers } from './control/control-events.js';
import type { Conversation, Evolvers } from './conversation.js';
import { draftEvolvers } from './drafts/draft-events.js';
import type { ConversationEvent, LaterEvent } from './events.js';
import { grantEvolvers } from './grants/grant-events.js';
import { importEvolvers } from './imports/import-events.js';
import { isStreamedText, messageEvolvers } from './messages/message-events.js';
import { policyEvolvers } from './policy/policy-events.js';
import { queueEvolvers } from './queue/queue-events.js';
import { forgetClosed } from './records/forget-closed.js';
import { requestEvolvers } from './requests/request-events.js';
import { runEvolvers } from './runs/run-events.js';
import { stopEvolvers } from './stops/stop-events.js';
import { uploadEvolvers } from './uploads/upload-events.js';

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
