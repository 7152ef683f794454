import { DecklogError, Restoration, type UndoOrder } from '../../../contracts/index.js';
import { leftInWords } from '../../../contracts/review-words.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConversationEvent, UndoEvent } from '../state/events.js';
import { isLanding, isUndoing, isWorking, isWorktreeGoing, runningTurn } from '../state/queries.js';
import { diffSpan, type SnapshottedTurn } from '../turns/checkout.js';
import { notice } from '../turns/messages.js';

const MAX_NAMED = 20;
const MAX_NOTES = 5;

/** Prompts that are sent meanwhile wait in the queue. `others` are the conversations that share its folder. */
export function requestUndo(
  conversation: Conversation,
  { by, to, turns, others }: { by: string; to?: number; turns: SnapshottedTurn[]; others: Conversation[] },
  { id }: CommandContext,
): ConversationEvent[] {
  const { isolation, worktreeBranch, binding } = conversation;
  const refuse = (problem: string, remedy: string): never => {
    throw new DecklogError('refused', problem, remedy);
  };
  if (isUndoing(conversation)) refuse('Another undo is under way.', 'Wait for it to end.');
  if (isLanding(conversation)) refuse('The work is being landed.', 'Wait for that to end.');
  if (isWorking(conversation)) refuse('The agent is working.', 'Wait for its turn to end, or interrupt it.');
  if (binding.state !== 'active' && binding.state !== 'stopped')
    refuse('The agent is neither idle nor known to be stopped.', 'Wait for that, or force-stop it.');
  if (others.some(runningTurn))
    refuse('Another agent is working in this folder.', 'Wait for its turn to end.');
  if (isolation === 'worktree' && (worktreeBranch === null || isWorktreeGoing(conversation)))
    refuse('The conversation has no worktree now.', 'Resume it, which makes one.');
  const turn = to ?? turns.findLast(({ before, after }) => before !== null && before !== after)?.turn;
  if (turn === undefined)
    return refuse('No turn is known to have changed a file.', 'There is nothing to undo.');
  // It refuses a turn that there has not been, or that has no snapshot.
  diffSpan(turns, turn);
  const prompts = turns.filter((each) => each.turn >= turn && each.undoes === null).length;
  return [{ type: 'undo-requested', undo: `${id}.undo`, by, to: turn, prompts }];
}

/** What the host is to take back, given the turns up to the undo's own. */
export function turnsToUndo(turns: SnapshottedTurn[], to: number): UndoOrder['turns'] {
  const known = turns.filter(({ turn, before }) => turn >= to && before !== null);
  return known.slice(0, -1).map(({ before, after }, index) => ({
    before: before as string,
    after: after ?? (known[index + 1]?.before as string),
    isWhole: after !== null,
  }));
}

export function endUndo(
  { undo }: Conversation,
  id: string,
  ending: ({ tree: string } & Restoration) | { problem: string },
  context: CommandContext,
): ConversationEvent[] {
  if (undo?.id !== id || undo.outcome) return [];
  if ('problem' in ending)
    return [
      ...notice(`The undo failed. ${ending.problem}`, context),
      { type: 'undo-ended', outcome: ending },
    ];
  const { tree, ...outcome } = ending;
  return [
    { type: 'snapshot-taken', item: id, edge: 'after', tree },
    ...notice(
      inWords(`${undo.by} put the files back as they were before turn ${undo.to}.`, outcome),
      context,
    ),
    { type: 'undo-ended', outcome },
  ];
}

function inWords(deed: string, outcome: Restoration): string {
  const left = leftInWords(outcome, MAX_NAMED);
  const count = `Files changed: ${outcome.restored}.${left.length > 0 ? ' These were not restored:' : ''}`;
  return [`${deed} ${count}`, ...left].join('\n');
}

export const undoEvolvers: Evolvers<UndoEvent> = {
  'undo-requested'(conversation, { undo: id, by, to, prompts }, at) {
    conversation.undo = { id, by, to, prompts };
    conversation.lastActivityAt = at;
  },
  'undo-ended'(conversation, { outcome }) {
    const { undo, agentNotes = [] } = conversation;
    if (!undo) return;
    undo.outcome = outcome;
    // The agent knows nothing of the numbers of turns.
    const moment =
      undo.prompts === 0
        ? 'an earlier undo'
        : `the last ${undo.prompts === 1 ? 'prompt' : `${undo.prompts} prompts`} before this one`;
    const deed = `${undo.by} undid changes: the files are as they were before ${moment}.`;
    const note =
      'problem' in outcome ? `${undo.by} began to undo changes, and that failed.` : inWords(deed, outcome);
    const advice = "Commits and git's index are as you left them. Read a file again before you rely on it.";
    conversation.agentNotes = [...agentNotes, `${note}\n${advice}`].slice(-MAX_NOTES);
  },
};
