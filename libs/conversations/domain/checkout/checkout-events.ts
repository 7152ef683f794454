import type { CheckoutObservation } from '../../../contracts/index.js';
import type { Evolvers } from '../conversation.js';

export type CheckoutEvent =
  CheckoutObservation | { type: 'worktree-removal-requested' } | { type: 'worktree-removed' };

export const checkoutEvolvers: Evolvers<CheckoutEvent> = {
  'worktree-opened'(conversation, { branch }) {
    conversation.worktreeBranch = branch;
  },
  'worktree-removed'(conversation) {
    conversation.worktreeBranch = null;
  },
  // No rule depends on these. The snapshots are history, which the checkout table keeps.
  'worktree-removal-requested': () => undefined,
  'snapshot-taken': () => undefined,
  'snapshot-failed': () => undefined,
};
