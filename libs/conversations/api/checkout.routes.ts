import { Routes, type Handlers } from '../../api/index.js';
import { Conversations } from '../projections/conversations.js';
import { Diffs } from './diffs.js';
import { Worktrees } from './worktrees.js';

@Routes()
export class CheckoutRoutes {
  constructor(
    private readonly conversations: Conversations,
    private readonly diffs: Diffs,
    private readonly worktrees: Worktrees,
  ) {}

  readonly handlers: Handlers = {
    'GET conversations/:id/checkout': ({ caller, id }) =>
      this.worktrees.checkoutOf(this.conversations.observedBy(caller, id)),
    'GET conversations/:id/changes': ({ caller, id, query }) =>
      this.diffs.read(this.conversations.observedBy(caller, id), query.turn),
    'GET conversations/:id/diff': ({ caller, id, query }) =>
      this.diffs.unified(this.conversations.observedBy(caller, id), query.turn),
    'DELETE conversations/:id/worktree': ({ caller, id }) => this.worktrees.remove(id, caller),
    'GET worktrees': ({ caller, query }) => this.worktrees.page(caller, query),
  };
}
