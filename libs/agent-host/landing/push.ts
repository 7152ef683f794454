// Landing where the base is elsewhere: on a workspace's URL, or in a pull request.
import { DecklogError, type Delivery, type DeliveryOrder, type LandingOrder } from '../../contracts/index.js';
import { commitsBeyond } from '../checkouts/base-commit.js';
import type { Checkouts } from '../checkouts/checkouts.js';
import type { WorkspaceConfig } from '../config/host-config.js';
import { NO_LOGIN } from '../remotes/remote-git.js';
import { trackingName, type Remotes } from '../remotes/remotes.js';
import { outcomeOf } from './move-base.js';

export class Pusher {
  constructor(
    private readonly checkouts: Checkouts,
    private readonly remotes: Remotes,
  ) {}

  /** Gives where the base is on the remote, if that is where the work is to go. A folder's own may have unpushed commits. */
  async fetchBase(
    workspace: WorkspaceConfig,
    { conversation, pullRequest }: LandingOrder,
  ): Promise<string | undefined> {
    if (pullRequest) this.remotes.forgeOf(workspace).requireToken();
    else if (!workspace.remote) return undefined;
    const target = (await this.checkouts.folders.readNote(conversation))?.target;
    if (!target) throw new DecklogError('refused', 'The work began on no branch.');
    const onto = (await this.remotes.fetch(workspace, [target])).ids.get(target);
    if (!onto)
      throw new DecklogError(
        'refused',
        `The remote has no branch ${shortName(target)}, on which the work began.`,
        'Push it there.',
      );
    await this.remotes.fetchLargeFiles(workspace, onto);
    return onto;
  }

  /** The push fails unless the remote's branch is still at `onto`, from which the commit descends. */
  async pushBase(workspace: WorkspaceConfig, order: DeliveryOrder): Promise<Delivery> {
    const { remotes, checkouts } = this;
    const { conversation, commit } = order;
    const note = await checkouts.folders.readNote(conversation);
    if (note && !note.pushed?.includes(commit)) {
      // Before the first push, a remote that is down is sure not to have it, and the landing can simply fail.
      await remotes.fetch(workspace, []);
      await checkouts.inWorktree({ conversation, workspace: workspace.id, worktree: true }, (worktree) =>
        worktree.notePushed([...(note.pushed ?? []), commit]),
      );
    }
    const failure = await remotes.push(workspace, commit, `refs/heads/${order.base}`, order.onto).then(
      () => null,
      (error: unknown) => error as Error,
    );
    // It may have arrived though git failed, or before a crash. Only the remote can tell, and until it does, it is asked again.
    const known = await remotes
      .fetch(workspace, [])
      .then(() => remotes.inRepository(workspace, ({ shell }) => outcomeOf(shell, order)))
      .catch((cause: unknown) => {
        // To go on asking with a bad login could lock the account.
        if (failure && !failure.message.endsWith(NO_LOGIN))
          throw new DecklogError(
            'unavailable',
            'The remote cannot say whether the push arrived.',
            undefined,
            { cause },
          );
      });
    if (!failure) return { outcome: 'moved' };
    if (known) return known;
    throw failure;
  }

  /** A repeat finds the commit pushed and the pull request open, whichever of them a crash has left. */
  async propose(workspace: WorkspaceConfig, order: DeliveryOrder): Promise<Delivery> {
    const { conversation, commit, base, text, earlier } = order;
    const forge = this.remotes.forgeOf(workspace);
    const head = `decklog/pr/${conversation.slice(0, 8)}`;
    const name = `refs/heads/${head}`;
    const theirs = (await this.remotes.fetch(workspace, [name])).ids.get(name);
    if (theirs !== commit) {
      await this.checkouts.inWorktree(
        { conversation, workspace: workspace.id, worktree: true },
        async (worktree) => {
          const { shell } = worktree.workspace;
          const isOurs = !theirs || theirs === earlier?.commit || worktree.note?.pushed?.includes(theirs);
          // A squashed commit has their changes, and not their commits.
          const holders = [commit, `refs/heads/${worktree.branch}`];
          if (!isOurs && (await commitsBeyond(shell, [theirs], holders)).length > 0)
            throw new DecklogError(
              'refused',
              `Someone else has pushed to ${head}, and their commits would be lost.`,
              `Ask the agent to merge ${shortName(trackingName(workspace, name))}, and land again.`,
            );
          await worktree.notePushed(theirs ? [theirs, commit] : [commit]);
        },
      );
      await this.remotes.push(workspace, commit, name, theirs);
    }
    return { outcome: 'proposed', pullRequest: { ...(await forge.propose(head, base, text)), commit } };
  }
}

function shortName(name: string): string {
  return name.replace(/^refs\/\w+\//, '');
}
