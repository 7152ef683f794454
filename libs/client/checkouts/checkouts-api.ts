import type { Checkout, Diff, WorktreePage } from '../../contracts/index.js';
import { call, callForJson } from '../http/transport.js';
import type { ClientOptions } from '../options.js';

/** The routes for worktrees and diffs. A client has them as `client.checkouts`. */
export class CheckoutsApi {
  constructor(private readonly options: ClientOptions) {}

  get(conversation: string): Promise<Checkout> {
    return callForJson(this.options, { path: ['conversations', conversation, 'checkout'] });
  }

  /** The whole change or, counting from 1, one turn's. */
  changes(conversation: string, turn?: number): Promise<Diff> {
    return callForJson(this.options, { path: ['conversations', conversation, 'changes'], query: { turn } });
  }

  /** The same as a unified diff, for `git apply`. */
  async diff(conversation: string, turn?: number): Promise<string> {
    const path = ['conversations', conversation, 'diff'];
    return (await call(this.options, { path, query: { turn } })).text();
  }

  listWorktrees(paging: { cursor?: string | null; limit?: number } = {}): Promise<WorktreePage> {
    return callForJson(this.options, { path: ['worktrees'], query: paging });
  }

  /** Refused while its agent runs, or it has uncommitted or unmerged work. */
  removeWorktree(conversation: string): Promise<Checkout> {
    return callForJson(this.options, { method: 'DELETE', path: ['conversations', conversation, 'worktree'] });
  }
}
