import { produce } from 'immer';
import type { StreamKind } from '../event-sourcing/index.js';
import { approvalEvolvers } from './approvals/approval-facts.js';
import { catalogueEvolvers, newConversation } from './catalogue/catalogue-facts.js';
import { checkoutEvolvers } from './checkout/checkout-facts.js';
import { compactionEvolvers } from './compaction/compaction-facts.js';
import { confirmationEvolvers } from './confirmations/confirmation-facts.js';
import { controlEvolvers } from './control/control-facts.js';
import type { Conversation, Evolvers } from './conversation.js';
import { draftEvolvers } from './drafts/draft-facts.js';
import type { Fact, LaterFact } from './facts.js';
import { grantEvolvers } from './grants/grant-facts.js';
import { importEvolvers } from './imports/import-facts.js';
import { isStreamedText, messageEvolvers } from './messages/message-facts.js';
import { policyEvolvers } from './policy/policy-facts.js';
import { queueEvolvers } from './queue/queue-facts.js';
import { forgetClosed } from './records/forget-closed.js';
import { requestEvolvers } from './requests/request-facts.js';
import { runEvolvers } from './runs/run-facts.js';
import { stopEvolvers } from './stops/stop-facts.js';
import { uploadEvolvers } from './uploads/upload-facts.js';

const evolvers: Evolvers<LaterFact> = {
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

function evolve(conversation: Conversation | null, fact: Fact, at: string): Conversation {
  if (fact.type === 'conversation-created') return newConversation(fact, at);
  if (!conversation) throw new Error(`A conversation cannot begin with ${fact.type}.`);
  const evolver = evolvers[fact.type] as (conversation: Conversation, fact: LaterFact, at: string) => void;
  const change = (draft: Conversation): void => {
    evolver(draft, fact, at);
    if (fact.observed !== undefined) draft.run.observed = fact.observed;
  };
  if (!isStreamedText(fact)) return produce(conversation, change);
  const copy = copyForStreaming(conversation);
  change(copy);
  return copy;
}

/** Nearly all facts are streamed text, and copying the little that it changes costs a fraction of a draft. */
function copyForStreaming(conversation: Conversation): Conversation {
  const { run, transcript, announced } = conversation;
  const open = transcript.open.map((message) => ({
    ...message,
    streamed: message.streamed.map((block) => ({ ...block })),
  }));
  return { ...conversation, run: { ...run }, transcript: { ...transcript, open }, announced: [...announced] };
}

export const conversationStreams: StreamKind<Conversation | null, Fact> = {
  category: 'conversation',
  types: { ...evolvers, 'conversation-created': true },
  initial: null,
  evolve,
  // Its text may have `pieces` since version 2. A release that would pass over them must refuse the fact.
  upcasters: { 'request-admitted': [(unchanged) => unchanged] },
  forgetClosed: (conversation, facts) =>
    conversation &&
    (facts.every(isStreamedText) ? { ...conversation, announced: [] } : forgetClosed(conversation)),
};
