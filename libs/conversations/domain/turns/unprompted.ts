import { isBudgetReason, type UnpromptedObservation } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConversationEvent, UnpromptedEvent } from '../state/events.js';
import { forgetEndedCalls, runningPrompt } from '../state/queries.js';
import { closePendingDecisions } from './approvals.js';
import { closeOpenMessages, noteCall } from './messages.js';

/** A turn of the harness's own has no queue item, so it can neither settle a prompt nor send one back. */
export function observeUnprompted(
  conversation: Conversation,
  observation: UnpromptedObservation,
  context: CommandContext,
): ConversationEvent[] {
  if (observation.type !== 'own-turn-ended') return [observation];
  const { item, outcome, code, goesOn } = observation;
  if (item !== conversation.run.ownTurn) return [];
  const cause = conversation.run.stopping?.cause;
  return [
    ...(goesOn
      ? []
      : [...closeOpenMessages(conversation), ...closePendingDecisions(conversation, 'ended', context)]),
    {
      type: 'own-turn-ended',
      item,
      failure: outcome === 'finished' ? null : isBudgetReason(cause) ? cause : outcome,
      ...(code && { code }),
    },
  ];
}

/** For a stop, after which the harness will say no more of them. */
export function cutOffUnprompted({ run, calls }: Conversation, failure: string): ConversationEvent[] {
  const cut = calls.filter(({ background }) => background === 'running');
  return [
    ...cut.map(({ id: call }) => ({ type: 'background-changed', call, state: 'cut-off' }) as const),
    ...(run.ownTurn === null ? [] : [{ type: 'own-turn-ended', item: run.ownTurn, failure } as const]),
  ];
}

export const unpromptedEvolvers: Evolvers<UnpromptedEvent> = {
  'own-turn-started'(conversation, { item }, at) {
    conversation.lastActivityAt = at;
    if (item === runningPrompt(conversation)?.id) return;
    conversation.run.ownTurn = item;
    forgetEndedCalls(conversation);
  },
  'own-turn-ended'(conversation, _event, at) {
    conversation.run.ownTurn = null;
    conversation.lastActivityAt = at;
    if (!runningPrompt(conversation)) conversation.answers = [];
  },
  'background-changed'(conversation, { call: id, state }, at) {
    const call = noteCall(conversation, id);
    call.background = state === 'background' ? 'running' : state === 'cut-off' ? state : undefined;
    conversation.lastActivityAt = at;
  },
};
