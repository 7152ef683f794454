import { isBeingEdited } from '../../../contracts/being-edited.js';
import {
  isBudgetReason,
  type BudgetReason,
  type QueueItem,
  type TurnObservation,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { returnQueueAsDrafts } from '../prompts/queue.js';
import type { Conversation } from '../state/conversation.js';
import type { ConversationEvent } from '../state/events.js';
import { activeGrant, runningPrompt, runningTurn, waitingPrompts } from '../state/queries.js';
import { closePendingDecisions } from './approvals.js';
import { closeOpenMessages, notice } from './messages.js';
import { cutOffUnprompted } from './unprompted.js';

/** A waiting prompt was written on the assumption that the one before it would be done. */
const EARLIER_FAILED = 'earlier-prompt-failed';

export function nextToDispatch(conversation: Conversation): QueueItem | undefined {
  const idle = conversation.binding.admission === 'open' && !runningTurn(conversation);
  const next = idle ? waitingPrompts(conversation)[0] : undefined;
  return next && !isBeingEdited(next) ? next : undefined;
}

/** The prompt may have waited long, so the authority that it was queued under is checked again. */
export function dispatch(
  conversation: Conversation,
  item: QueueItem,
  overspent: BudgetReason | undefined,
  context: CommandContext,
): ConversationEvent[] {
  const reason = lapsedAuthority(conversation, item, context.at) ?? overspent;
  if (reason) return [{ type: 'prompt-abandoned', item: item.id, state: 'dispatch-refused', reason }];
  return [{ type: 'prompt-dispatched', item: item.id, nativeRequest: context.id }];
}

export function observeTurn(
  conversation: Conversation,
  observation: TurnObservation,
  context: CommandContext,
): ConversationEvent[] {
  const item = runningPrompt(conversation);
  if (item?.id !== observation.item) return [];
  const cause = conversation.run.stopping?.cause;
  const unacknowledged = item.state === 'dispatched';
  const acknowledgement: ConversationEvent[] = unacknowledged
    ? [{ type: 'prompt-acknowledged', item: item.id }]
    : [];
  switch (observation.type) {
    case 'attachments-delivered':
      return unacknowledged ? [{ type: 'attachments-delivered', item: item.id }] : [];
    case 'prompt-refused':
      if (!unacknowledged) return [];
      return [
        ...notice(`The prompt was not sent. ${observation.problem}`, context),
        { type: 'prompt-abandoned', item: item.id, state: 'dispatch-refused', reason: 'host-refused' },
        ...returnQueueAsDrafts(conversation, EARLIER_FAILED),
      ];
    case 'prompt-acknowledged':
      return acknowledgement;
    case 'turn-started':
      return item.state === 'working' ? [] : [...acknowledgement, { type: 'turn-started', item: item.id }];
    case 'turn-settled':
      return [
        ...acknowledgement,
        ...closeOpenMessages(conversation),
        ...closePendingDecisions(conversation, 'ended', context),
        ...(observation.outcome === 'finished' ? [] : returnQueueAsDrafts(conversation, EARLIER_FAILED)),
        {
          type: 'turn-settled',
          item: item.id,
          failure:
            observation.outcome === 'finished' ? null : isBudgetReason(cause) ? cause : observation.outcome,
          ...(observation.code && { code: observation.code }),
        },
      ];
  }
}

/** Ends a turn that the harness will never settle. A prompt that may have reached it is not sent again. */
export function cutOffTurn(conversation: Conversation, reason: string): ConversationEvent[] {
  const item = runningPrompt(conversation);
  const closing = [...closeOpenMessages(conversation), ...cutOffUnprompted(conversation, reason)];
  if (!item) return closing;
  if (item.state !== 'dispatched') return [...closing, { type: 'turn-cut-off', item: item.id, reason }];
  return [...closing, { type: 'prompt-abandoned', item: item.id, state: 'delivery-unknown', reason }];
}

function lapsedAuthority(conversation: Conversation, item: QueueItem, at: string): string | undefined {
  const { binding } = conversation;
  if (activeGrant(conversation, item.actor, at)?.revision !== item.grantRevision) return 'not-granted';
  if (item.target.controllerGeneration !== binding.controllerGeneration) return 'stale-generation';
  return item.policyRevision === binding.policyRevision ? undefined : 'policy-changed';
}
