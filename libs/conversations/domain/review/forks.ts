import { DecklogError, titleFrom, type Entry, type ForkStart } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { createConversation, type NewConversation } from '../lifecycle/lifecycle.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConversationEvent, ForkEvent } from '../state/events.js';
import { activeGrant, isUndoing, runningTurn } from '../state/queries.js';
import { diffSpan, type SnapshottedTurn } from '../turns/checkout.js';
import { notice } from '../turns/messages.js';

/** A message that the harness never saved is passed over for an earlier one. */
const TURNS_OF_MARKS = 3;

const AGENT_NOTE =
  'This conversation is a fork of the one that you remember. You now work in a new git worktree, which is your ' +
  'working directory, on a new branch. Absolute paths from before lead to the old folder: leave that alone. ' +
  'Ignored files were not copied.';

/** Where a fork of the turn's end starts from. By default that is the last turn that is over. */
export function forkPoint(
  source: Conversation,
  turns: SnapshottedTurn[],
  at: number | undefined,
): { turn: number; start: ForkStart } {
  const busy = [runningTurn(source), isUndoing(source) && source.undo?.id];
  const turn = at ?? turns.findLast(({ item }) => !busy.includes(item))?.turn;
  if (turn === undefined) throw new DecklogError('refused', 'The conversation has finished no turn yet.');
  const span = diffSpan(turns, turn);
  const upTo = turns.filter((each) => each.turn <= turn);
  if (busy.includes(upTo.at(-1)?.item))
    throw new DecklogError('refused', `Turn ${turn} is not over.`, 'Wait for it, or fork at an earlier one.');
  if (!span?.to) {
    const remedy = 'Fork at an earlier one, or send another prompt first.';
    throw new DecklogError('refused', `Turn ${turn} has no snapshot of its end.`, remedy);
  }
  const prompts = upTo.filter(({ undoes }) => undoes === null);
  const { nativeSession } = source.binding;
  // A history that has been given up stays so.
  const isRemembered = source.nativeHistory !== 'reset' && prompts.at(-1)?.nativeSession === nativeSession;
  const marks = prompts.slice(-TURNS_OF_MARKS).flatMap((each) => each.marks.split(' ').filter(Boolean));
  const start = {
    source: source.id,
    worktree: source.isolation === 'worktree',
    tree: span.to,
    head: upTo.findLast(({ head }) => head !== null)?.head ?? null,
    memory: isRemembered ? { nativeSession, marks } : null,
  };
  return { turn, start };
}

interface Fork extends Omit<NewConversation, 'start'> {
  source: Conversation;
  turn: number;
  start: ForkStart;
  /** Whether the agent had yet to hear of an undo at that point. */
  isAfterUndo: boolean;
  /** The prompts and answers that a reader is shown, oldest first. */
  earlier: Entry[];
}

export function createFork(
  { source, turn, start, isAfterUndo, earlier, ...fork }: Fork,
  context: CommandContext,
): ConversationEvent[] {
  const { placement, creator } = fork;
  // It holds what was said there, so a workspace's default grant goes only to one who can read that.
  const grants = placement.workspace.grants?.filter(({ actor }) =>
    activeGrant(source, actor, context.at)?.capabilities.includes('observe'),
  );
  const ref = source.landed?.base ?? source.start?.ref;
  const created = createConversation(
    {
      ...fork,
      title: fork.title ?? titleFrom(`Fork of ${source.title}`),
      isolation: 'worktree',
      choice: source.choice,
      budget: source.budget ?? undefined,
      planning: source.planning,
      start: ref ? { ref } : undefined,
      placement: { ...placement, workspace: { ...placement.workspace, grants } },
      resumes: start.memory && context.id,
    },
    context,
  );
  const memory = start.memory
    ? 'The agent remembers all up to there. Above are the latest prompts and answers, without tool calls.'
    : "The harness's own history was gone or reset, so the agent remembers nothing above.";
  const origin = `${creator} forked this from "${source.title}" (${source.id.slice(0, 8)}) at the end of its turn ${turn}.`;
  return [
    ...created,
    { type: 'conversation-forked', source: source.id, turn, start, isAfterUndo },
    ...earlier.flatMap(({ message, role, part, lastPart, nativeEntry, content }): ConversationEvent[] => [
      ...(part === 0 ? [{ type: 'message-started', message, role } as const] : []),
      { type: 'message-ended', message, nativeEntry, content, lastPart },
    ]),
    ...notice(`${origin} ${memory} Turns count from 1 again.`, context),
  ];
}

export const forkEvolvers: Evolvers<ForkEvent> = {
  'conversation-forked'(conversation, { source, turn, start, isAfterUndo }) {
    conversation.forked = { source, turn, start };
    if (start.memory) conversation.nativeHistory = 'settled';
    const undone = isAfterUndo ? ' Some of your changes have been undone, so read files again.' : '';
    conversation.agentNotes = [AGENT_NOTE + undone];
  },
};
