import { DecklogError, type CheckoutObservation, type CheckoutRef } from '../../../contracts/index.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { CheckoutEvent, ConversationEvent } from '../state/events.js';
import { isLanding } from '../state/queries.js';

export function checkoutRefOf({ id, binding, isolation }: Conversation): CheckoutRef {
  return { conversation: id, workspace: binding.scope.workspace, worktree: isolation === 'worktree' };
}

/** Whether the other conversation's agent runs in the folder of this one. */
export function sharesFolder(conversation: Conversation, other: Conversation): boolean {
  return (
    other.id !== conversation.id &&
    other.binding.state !== 'stopped' &&
    other.binding.sourceRootRef === conversation.binding.sourceRootRef &&
    [conversation, other].every(({ isolation }) => isolation === 'shared')
  );
}

/** These count for a run that is written off too: its last turn is snapshotted once its processes are gone. */
export function observeCheckout(
  conversation: Conversation,
  observation: CheckoutObservation,
): ConversationEvent[] {
  const isKnown =
    observation.type === 'worktree-opened' && conversation.worktreeBranch === observation.branch;
  return isKnown ? [] : [observation];
}

export function requestWorktreeRemoval(conversation: Conversation): ConversationEvent[] {
  const { worktreeBranch, binding, pullRequest } = conversation;
  if (isLanding(conversation) || pullRequest?.state === 'open')
    throw new DecklogError(
      'refused',
      'The worktree is kept while it is being landed, or its pull request is open.',
    );
  if (worktreeBranch === null) throw new DecklogError('not_found', 'The conversation has no worktree.');
  if (binding.state === 'stopped') return [{ type: 'worktree-removal-requested' }];
  throw new DecklogError(
    'refused',
    'The worktree is kept, since its agent is running.',
    'Force-stop or archive the conversation first.',
  );
}

/** A run that has started since the removal has made the worktree anew. */
export function noteWorktreeRemoved(
  { worktreeBranch, binding }: Conversation,
  run: string,
): ConversationEvent[] {
  return worktreeBranch !== null && binding.execution === run ? [{ type: 'worktree-removed' }] : [];
}

export const checkoutEvolvers: Evolvers<CheckoutEvent> = {
  'worktree-opened'(conversation, { branch }) {
    conversation.worktreeBranch = branch;
    // Their work is in this one's from now on, and lands or goes with it.
    if (conversation.start?.from) conversation.start = { ...conversation.start, from: [] };
  },
  'worktree-removed'(conversation) {
    conversation.worktreeBranch = null;
    if (conversation.closing)
      conversation.agentNotes = [
        `Your earlier work was ${conversation.closing}. Your folder is now a new checkout, so read a file again before you rely on it.`,
      ];
    delete conversation.closing;
    delete conversation.keptBecause;
    delete conversation.firstPrompt;
  },
  // No rule depends on these. The snapshots are history, which the checkouts projection keeps.
  'worktree-removal-requested': () => undefined,
  'snapshot-taken': () => undefined,
  'snapshot-failed': () => undefined,
};

/** A prompt that reached the agent, or an undo, with the git trees of its folder at each end. */
export interface SnapshottedTurn {
  turn: number;
  item: string;
  startedAt: string;
  before: string | null;
  after: string | null;
  /** Why there is no `before`, if git failed. */
  problem: string | null;
  /** The commit that was checked out at its latest snapshot. */
  head: string | null;
  /** Set on an undo. */
  undoes: number | null;
  nativeSession: string | null;
  /** The harness's own ids for its last few messages, between spaces. */
  marks: string;
}

interface DiffSpan {
  firstTurn: number;
  from: string;
  /** Null for the files as they are now. */
  to: string | null;
}

/** What to compare for one turn or, by default, for all. Null before the first turn. */
export function diffSpan(turns: SnapshottedTurn[], wanted?: number): DiffSpan | null {
  const covered = turns.filter(({ turn }) => wanted === undefined || turn === wanted);
  const last = covered.at(-1);
  if (!last) {
    if (wanted === undefined) return null;
    const known = turns.length === 0 ? 'It has had none yet.' : `Its latest is turn ${turns.length}.`;
    throw new DecklogError('not_found', `The conversation has no turn ${wanted}.`, known);
  }
  const first = covered.find(({ before }) => before !== null);
  if (!first?.before) {
    const cause = last.problem ?? 'The workspace was not a git repository then.';
    throw new DecklogError('refused', `Turn ${last.turn} has no snapshot, and so no diff.`, cause);
  }
  // A turn that a crash cut off has no snapshot of its end, for which the next one's start stands in.
  const next = turns.find(({ turn, before }) => turn > last.turn && before !== null);
  return { firstTurn: first.turn, from: first.before, to: last.after ?? next?.before ?? null };
}
