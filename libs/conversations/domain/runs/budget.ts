import { Budget, Seat, spentBy, type BudgetReason } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { BudgetEvent, ConversationEvent } from '../state/events.js';
import { isBudgetSpent, isTurnBeingStopped } from '../state/queries.js';
import { beginStop } from '../stops/begin-stop.js';
import { notice } from '../turns/messages.js';

/** The daily cap that a person has reached, if any. Caps span conversations, so the rules are told of them. */
export type CapReached = (person: string) => BudgetReason | undefined;

export function budgetOf({ budget, spent }: Conversation): Budget {
  return { limitUsd: budget, ...spent };
}

export function startingBudget(seat: Seat, limitUsd = seat.budget): ConversationEvent[] {
  return limitUsd === undefined ? [] : [{ type: 'budget-set', limitUsd }];
}

export function setBudget(
  conversation: Conversation,
  actor: string,
  limitUsd: number | null,
  context: CommandContext,
): ConversationEvent[] {
  if (limitUsd === conversation.budget) return [];
  const deed = limitUsd === null ? 'lifted the budget' : `set the budget to $${limitUsd}`;
  return [{ type: 'budget-set', limitUsd }, ...notice(`${actor} ${deed}.`, context)];
}

export function whyNotSpend(
  conversation: Conversation,
  payer: string,
  capReached: CapReached,
): BudgetReason | undefined {
  return isBudgetSpent(conversation) ? 'budget-spent' : capReached(payer);
}

/**
 * Interrupts an agent that goes on past its budget. The call that crossed the line is not itself a reason, since it
 * may be the turn's last.
 */
export function interruptIfSpent(
  conversation: Conversation,
  observed: ConversationEvent[],
  capReached: CapReached,
  context: CommandContext,
): ConversationEvent[] {
  const cause =
    observed.some(goesOn) &&
    !isTurnBeingStopped(conversation) &&
    whyNotSpend(conversation, conversation.payer, capReached);
  return cause ? [...observed, ...beginStop(conversation, { mode: 'interrupt', cause }, context)] : observed;
}

function goesOn(event: ConversationEvent): boolean {
  return event.type === 'message-started'
    ? event.role === 'assistant'
    : event.type === 'tool-started' || event.type === 'usage-measured';
}

export const budgetEvolvers: Evolvers<BudgetEvent> = {
  'budget-set'(conversation, { limitUsd }) {
    conversation.budget = limitUsd;
  },
  'usage-measured'({ spent }, { usage }) {
    const { costUsd, unpricedTokens } = spentBy(usage);
    spent.costUsd += costUsd;
    spent.unpricedTokens += unpricedTokens;
  },
};
