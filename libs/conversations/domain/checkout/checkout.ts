import { DecklogError, type CheckoutObservation, type CheckoutRef } from '../../../contracts/index.js';
import type { Conversation } from '../conversation.js';
import type { ConversationEvent } from '../events.js';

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

export function requestWorktreeRemoval({ worktreeBranch, binding }: Conversation): ConversationEvent[] {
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
  execution: string,
): ConversationEvent[] {
  return worktreeBranch !== null && binding.execution === execution ? [{ type: 'worktree-removed' }] : [];
}
