import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import {
  DecklogError,
  type Changes,
  type ChangesOrder,
  type CheckoutRef,
  type UnsavedWork,
  type Workspace,
} from '../../contracts/index.js';
import { physicalPath } from '../config/folders.js';
import type { HostConfig, WorkspaceConfig } from '../config/host-config.js';
import { requireFolder } from '../inventory/offers.js';
import { OneAtATime } from '../one-at-a-time.js';
import { withoutPathsOrSecrets } from '../runs/problems.js';
import type { RunContext } from '../runs/run.js';
import { compareTrees } from './compare.js';
import { ConfinedGit } from './confined-git.js';
import { GitSettings } from './git-settings.js';
import type { GitShell } from './git-shell.js';
import { keepSnapshot, writeSnapshot } from './snapshot.js';
import { isUnderGit } from './under-git.js';
import { WorktreeNotes, type WorktreeNote } from './worktree-notes.js';
import { Worktrees } from './worktrees.js';

/** The folders that agents work in: workspaces, and the worktrees made from them. */
export class Checkouts {
  readonly worktrees: Worktrees;
  private readonly git: ConfinedGit;
  private readonly committed = new Set<string>();
  private readonly steps = new OneAtATime();

  constructor(
    private readonly config: HostConfig,
    private readonly context: Pick<RunContext, 'dataDir' | 'hidden' | 'env' | 'mask' | 'supervisor' | 'log'>,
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

  /** For the home folder of an agent or a check. Either may be needed to mend the settings, so it starts without. */
  async passOnGitSettings(workspace: string, home: string): Promise<void> {
    const { path } = await this.requireWorkspace(workspace);
    await GitSettings.read(path, this.context.env)
      .then((settings) => settings.writeTo(home))
      .catch((err: unknown) => this.context.log.warn({ err }, "Git's settings could not be passed on"));
  }

  ensureWorktree(ref: CheckoutRef, unwanted: AbortSignal): Promise<WorktreeNote> {
    return this.changeWorktrees(ref, (shell) => this.worktrees.ensure(shell, ref.conversation), unwanted);
  }

  removeWorktree(ref: CheckoutRef, isInUse: () => boolean): Promise<void> {
    return this.changeWorktrees(ref, (shell) => {
      if (isInUse()) throw new DecklogError('refused', 'The worktree is kept, since its agent is running.');
      return this.worktrees.remove(shell, ref.conversation);
    });
  }

  async inspectWorktree({ workspace, conversation }: CheckoutRef): Promise<UnsavedWork> {
    const { path } = await this.requireWorkspace(workspace);
    return this.withGit(path, (shell) => this.worktrees.unsavedWork(shell, conversation));
  }

  /** Gives the id of the tree, or null where there is no git. Those of a conversation are taken in order. */
  snapshot(ref: CheckoutRef, unwanted?: AbortSignal): Promise<string | null> {
    return this.steps.run(ref.conversation, async () => {
      const folder = await this.snapshotFolder(ref);
      if (!(await isUnderGit(folder))) return null;
      const take = async (shell: GitShell): Promise<string> => {
        const tree = await this.writeSnapshot(shell);
        await keepSnapshot(shell, ref.conversation, tree);
        return tree;
      };
      return this.withGit(folder, take, unwanted);
    });
  }

  async readChanges({ from, to, ...ref }: ChangesOrder): Promise<Changes> {
    const { path } = await this.requireWorkspace(ref.workspace);
    const pathspec = ref.worktree ? ':/' : '.';
    // Two snapshots are compared in the workspace, since the worktree may have been removed.
    return this.withGit(to === null ? await this.snapshotFolder(ref) : path, async (shell) =>
      compareTrees(shell, { from, to: to ?? (await this.writeSnapshot(shell)), pathspec }, this.context.mask),
    );
  }

  close(): Promise<void> {
    return this.git.close();
  }

  /** Git sees these where nothing is isolated, and everywhere it sees its own home among them. */
  private async writeSnapshot(shell: GitShell): Promise<string> {
    const own = [this.context.dataDir, ...this.context.hidden, this.config.worktrees];
    return writeSnapshot(shell, await Promise.all(own.map((folder) => physicalPath(resolve(folder)))));
  }

  /** All of a worktree is its agent's, even where the workspace is only a part of the repository. */
  private async snapshotFolder({ workspace, conversation, worktree }: CheckoutRef): Promise<string> {
    if (!worktree) return (await this.requireWorkspace(workspace)).path;
    const top = this.worktrees.topOf(conversation);
    if (existsSync(join(top, '.git'))) return top;
    throw new DecklogError('not_found', "The conversation's worktree is missing.");
  }

  /** One at a time in a workspace: git fails when it meets a worktree that is half made. */
  private async changeWorktrees<Result>(
    { workspace }: CheckoutRef,
    work: (shell: GitShell) => Promise<Result>,
    unwanted?: AbortSignal,
  ): Promise<Result> {
    const { path } = await this.requireWorkspace(workspace);
    return this.steps.run(path, () => this.withGit(path, work, unwanted));
  }

  private async withGit<Result>(
    folder: string,
    work: (shell: GitShell) => Promise<Result>,
    unwanted?: AbortSignal,
  ): Promise<Result> {
    try {
      return await this.git.in(folder, work, unwanted);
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
