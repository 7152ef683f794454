import { DecklogError } from '../../contracts/errors.js';
import type { LandingStatus } from '../../contracts/index.js';
import { isUnsettled } from '../../contracts/landing-states.js';
import type { BodyOf } from '../../contracts/routes/index.js';
import { ConversationsApi } from './conversations-api.js';
import type { Query } from './transport.js';

/** What an agent has changed: reading, reviewing and landing it. */
export class ChangesApi extends ConversationsApi {
  /** Worktrees and diffs. */
  readonly checkouts = {
    get: (id: string) => this.request('GET conversations/:id/checkout', { params: { id } }),
    /** The whole change or, counting from 1, one turn's. */
    changes: (id: string, turn?: number) =>
      this.request('GET conversations/:id/changes', { params: { id }, query: { turn } }),
    /** The same as a unified diff, for `git apply`. */
    diff: async (id: string, turn?: number) =>
      (await this.requestRaw('GET conversations/:id/diff', { params: { id }, query: { turn } })).text(),
    /** Puts the files back as they were before a turn. It counts as a turn, so another undo takes it back. */
    undo: (id: string, to?: number) =>
      this.request('POST conversations/:id/undo', { params: { id }, body: { to } }),
    /** Resolves once the new conversation's harness is ready, or has failed. */
    fork: (id: string, body: BodyOf<'POST conversations/:id/forks'> = {}) =>
      this.request('POST conversations/:id/forks', { params: { id }, body }),
    listWorktrees: (query?: Query<'GET worktrees'>) => this.request('GET worktrees', { query }),
    /** Refused while its agent runs, or it has uncommitted or unmerged work. */
    removeWorktree: (id: string) => this.request('DELETE conversations/:id/worktree', { params: { id } }),
  };

  readonly landings = {
    get: (id: string) => this.request('GET conversations/:id/landing', { params: { id } }),
    /** Answers at once. `settled` waits for the outcome. */
    begin: (id: string, body: BodyOf<'POST conversations/:id/landing'> = {}) =>
      this.request('POST conversations/:id/landing', { params: { id }, body }),
    /** One that is being delivered may land all the same, which `settled` tells. */
    cancel: (id: string) => this.request('DELETE conversations/:id/landing', { params: { id } }),
    discard: (id: string) => this.request('POST conversations/:id/discard', { params: { id } }),
    /** Sends the agent the last landing's conflict or failed check, and resumes it if it is stopped. */
    handOver: async (id: string) => {
      const text = (await this.landings.get(id)).landing?.failure?.prompt;
      if (!text) throw new DecklogError('refused', 'Its last landing met no conflict and no failed check.');
      return this.sendPrompt(id, { text, resume: true });
    },
    /** Resolves once no landing is under way and no worktree is being removed. */
    settled: async (id: string, onStep?: (status: LandingStatus) => void): Promise<LandingStatus> => {
      const query = { wait: true };
      let status = await this.landings.get(id);
      while (isUnsettled(status)) {
        onStep?.(status);
        status = await this.request('GET conversations/:id/landing', { params: { id }, query });
      }
      return status;
    },
  };

  readonly review = {
    get: (id: string) => this.request('GET conversations/:id/review', { params: { id } }),
    comment: (id: string, body: BodyOf<'POST conversations/:id/comments'>) =>
      this.request('POST conversations/:id/comments', { params: { id }, body }),
    removeComment: (id: string, comment: string) =>
      this.request('DELETE conversations/:id/comments/:comment', { params: { id, comment } }),
    /** Queues the comments with these ids as one prompt. */
    send: (id: string, comments: string[], options?: { resume?: boolean; takeOver?: boolean }) =>
      this.request('POST conversations/:id/review/prompt', {
        params: { id },
        body: { comments, ...options },
      }),
    setViewed: (id: string, body: BodyOf<'PUT conversations/:id/review/viewed'>) =>
      this.request('PUT conversations/:id/review/viewed', { params: { id }, body }),
  };
}
