import {
  BUDGET_REASONS,
  DecklogError,
  REASONS,
  type BudgetReason,
  type Observation,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { CompactionEvent, ConversationEvent } from '../state/events.js';
import { isWorking } from '../state/queries.js';
import { notice } from './messages.js';

/** Prompts that are sent meanwhile wait in the queue. */
export function requestCompaction(
  conversation: Conversation,
  actor: string,
  overspent: BudgetReason | undefined,
  context: CommandContext,
): ConversationEvent[] {
  if (conversation.binding.admission !== 'open')
    throw new DecklogError('refused', REASONS['admission-closed'], 'Compact while it is running and idle.');
  if (runningCompaction(conversation)) return [];
  if (isWorking(conversation))
    throw new DecklogError('refused', 'The agent is working.', 'Wait for its turn to end, or interrupt it.');
  if (overspent) throw new DecklogError('refused', BUDGET_REASONS[overspent]);
  return [
    { type: 'compaction-requested', compaction: `${context.id}.compaction` },
    ...notice(`${actor} asked the agent to compact its context.`, context),
  ];
}

export function observeCompaction(
  conversation: Conversation,
  ending: Extract<Observation, { type: 'compaction-ended' }>,
  context: CommandContext,
): ConversationEvent[] {
  if (runningCompaction(conversation) !== ending.compaction) return [];
  const { problem } = ending;
  return [...(problem === null ? [] : notice(`The context was not compacted. ${problem}`, context)), ending];
}

/** Its id. One that a force-stop cut off is over without having ended. */
export function runningCompaction({ run }: Conversation): string | null {
  return run.compaction && !run.compaction.ended && !run.writtenOff ? run.compaction.id : null;
}

/** For a compaction that no longer runs. */
export function requireCompacted({ run: { compaction } }: Conversation): void {
  const problem = compaction?.ended ? compaction.problem : 'The agent was stopped first.';
  if (problem !== null) throw new DecklogError('refused', `The context was not compacted. ${problem}`);
}

export const compactionEvolvers: Evolvers<CompactionEvent> = {
  'compaction-requested'(conversation, { compaction }, at) {
    conversation.run.compaction = { id: compaction, ended: false, problem: null };
    conversation.lastActivityAt = at;
  },

  'compaction-ended'(conversation, { compaction, problem }, at) {
    conversation.run.compaction = { id: compaction, ended: true, problem };
    conversation.lastActivityAt = at;
  },
};
