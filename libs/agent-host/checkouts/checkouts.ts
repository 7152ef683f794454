import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import {
  DecklogError,
  type ChangesAnswer,
  type ChangesOrder,
  type CheckoutRef,
  type UnsavedWork,
  type Workspace,
} from '../../contracts/index.js';
import { requireFolder, type HostConfig, type WorkspaceConfig } from '../config/host-config.js';
import type { HostContext } from '../host-context.js';
import { causeOf, withoutPathsOrSecrets } from '../observations/problems.js';
import { Locks } from '../locks.js';
import { physicalPath } from '../paths.js';
import { ConfinedGit } from './confined-git.js';
import { sharedAccess, worktreeAccess, type GitAccess } from './git-access.js';
import { GitSettings } from './git-settings.js';
import { isUnderGit, openRepository } from './repository.js';
import { readChanges, takeSnapshot, type Place } from './snapshots.js';
import { WorktreeNotes, type WorktreeNote } from './worktree-notes.js';
import { Worktrees, type Origin } from './worktrees.js';

/** The folders that agents work in: workspaces, and the worktrees made from them. */
export class Checkouts {
  readonly worktrees: Worktrees;
  private readonly git: ConfinedGit;
  private readonly committed = new Set<string>();
  private readonly steps = new Locks();

  constructor(
    private readonly config: HostConfig,
    private readonly context: Pick<HostContext, 'dataDir' | 'hidden' | 'env' | 'mask' | 'supervisor' | 'log'>,
  ) {
    const notes = new WorktreeNotes(join(context.dataDir, 'worktrees'));
    this.worktrees = new Worktrees(config.worktrees, notes, context.supervisor.account);
    this.git = new ConfinedGit(context);
  }

  async gitStateOf({ path }: WorkspaceConfig): Promise<Workspace['git']> {
    if (!(await isUnderGit(path))) return 'none';
    if (this.committed.has(path)) return 'committed';
    const state = await this.git
      .in(path, async (shell) => {
        if (await shell.ask('rev-parse', '--verify', '--quiet', 'HEAD^{commit}')) return 'committed';
        return (await shell.ask('rev-parse', '--show-toplevel')) === null ? 'none' : 'empty';
      })
      .catch(() => 'none' as const);
    if (state === 'committed') this.committed.add(path);
    return state;
  }

  /** Where a check runs. It waits for a snapshot that is under way, which must not hold what the check writes. */
  async folderOf(workspace: string, worktree: string | undefined): Promise<string> {
    const { path } = await this.requireWorkspace(workspace);
    if (worktree === undefined) return path;
    const note = await this.steps.run(worktree, () => this.worktrees.notes.read(worktree));
    const folder = note && join(this.worktrees.topOf(worktree), note.prefix);
    if (folder && existsSync(folder)) return folder;
    throw new DecklogError('not_found', "The conversation's worktree is missing.");
  }

  /** What the sandbox of an agent or a check must allow. A worktree is named by its conversation, and must be there. */
  async accessOf(workspace: string, worktree: string | undefined): Promise<GitAccess> {
    const { path } = await this.requireWorkspace(workspace);
    if (worktree === undefined) return sharedAccess(path);
    const lent = join('decklog', encodeURIComponent(worktree), 'lent');
    return worktreeAccess(this.worktrees.topOf(worktree), path, lent);
  }

  /** For the home folder of an agent or a check. Either may be needed to mend the settings, so it starts without. */
  async passOnGitSettings(workspace: string, home: string): Promise<void> {
    const { path } = await this.requireWorkspace(workspace);
    await GitSettings.read(path, this.context.env)
      .then((settings) => settings.writeTo(home))
      .catch((err: unknown) => this.context.log.warn({ err }, "Git's settings could not be passed on"));
  }

  ensureWorktree(ref: CheckoutRef, unwanted: AbortSignal): Promise<WorktreeNote> {
    return this.inOrder(ref, (origin) => this.worktrees.ensure(origin), unwanted);
  }

  noteSetUp(conversation: string): Promise<void> {
    const { notes } = this.worktrees;
    return this.steps.run(conversation, async () => {
      const note = await notes.read(conversation);
      if (note) await notes.write(conversation, { ...note, stage: 'ready' });
    });
  }

  removeWorktree(ref: CheckoutRef, isInUse: () => boolean): Promise<void> {
    return this.inOrder(ref, (origin) => {
      if (isInUse()) throw new DecklogError('refused', 'The worktree is kept, since its agent is running.');
      return this.worktrees.remove(origin);
    });
  }

  inspectWorktree(ref: CheckoutRef): Promise<UnsavedWork> {
    return this.inOrder(ref, (origin) => this.worktrees.unsavedWork(origin));
  }

  /**
   * Gives the id of the tree, or null where there is no git. A worktree gets the workspace's branches before a turn,
   * and gives its own back after one. `tell` hears if that goes wrong.
   */
  snapshot(
    ref: CheckoutRef,
    edge: 'before' | 'after',
    tell: (notice: string) => void,
    unwanted?: AbortSignal,
  ): Promise<string | null> {
    const failed = (what: string) => (error: unknown) => tell(`${what} ${causeOf(error)}`);
    const take = async (origin: Origin): Promise<string> => {
      if (ref.worktree && edge === 'before')
        await this.worktrees.bring(origin).catch(failed("The agent did not get the workspace's branches."));
      try {
        return await takeSnapshot(await this.placeOf(ref, origin));
      } finally {
        if (ref.worktree && edge === 'after')
          await this.worktrees
            .publish(origin, tell)
            .catch(failed("The workspace did not get the agent's commits."));
      }
    };
    return this.steps.run(ref.conversation, async () => {
      const { path } = await this.requireWorkspace(ref.workspace);
      return (await isUnderGit(path)) ? this.withGit(ref, take, unwanted) : null;
    });
  }

  readChanges(order: ChangesOrder): Promise<ChangesAnswer> {
    return this.withGit(order, async (origin) =>
      readChanges(await this.placeOf(order, origin), order, this.context.mask),
    );
  }

  close(): Promise<void> {
    return this.git.close();
  }

  private async placeOf({ conversation, worktree }: CheckoutRef, origin: Origin): Promise<Place> {
    const { worktrees, context, config } = this;
    // Git sees these where nothing is isolated, and everywhere it sees its own home among them.
    const own = [context.dataDir, ...context.hidden, config.worktrees];
    return {
      conversation,
      workspace: origin.workspace,
      worktree: worktree
        ? { note: await worktrees.notes.read(conversation), open: () => worktrees.open(origin) }
        : null,
      leftOut: await Promise.all(own.map((folder) => physicalPath(resolve(folder)))),
    };
  }

  private inOrder<Result>(
    ref: CheckoutRef,
    work: (origin: Origin) => Promise<Result>,
    unwanted?: AbortSignal,
  ): Promise<Result> {
    return this.steps.run(ref.conversation, () => this.withGit(ref, work, unwanted));
  }

  private async withGit<Result>(
    { conversation, workspace }: CheckoutRef,
    work: (origin: Origin) => Promise<Result>,
    unwanted?: AbortSignal,
  ): Promise<Result> {
    const { path: folder } = await this.requireWorkspace(workspace);
    try {
      return await this.git.in(
        folder,
        async (shell, settings) => work({ conversation, workspace: await openRepository(shell), settings }),
        unwanted,
      );
    } catch (error) {
      if (!(error instanceof DecklogError)) throw error;
      const known = [this.config.worktrees, this.context.dataDir, folder];
      throw new DecklogError(
        error.code,
        withoutPathsOrSecrets(error.message, this.context.mask, known),
        error.suggestion,
      );
    }
  }

  private async requireWorkspace(id: string): Promise<WorkspaceConfig> {
    const workspace = this.config.workspaces.find((candidate) => candidate.id === id);
    if (!workspace) throw new DecklogError('not_found', `The host has no workspace "${id}".`);
    await requireFolder(workspace);
    return workspace;
  }
}
