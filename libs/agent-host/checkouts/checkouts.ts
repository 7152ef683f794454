import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import {
  DecklogError,
  type ChangesAnswer,
  type ChangesOrder,
  type CheckoutRef,
  type Host,
  type UndoOrder,
  type UnsavedWork,
  type Workspace,
} from '../../contracts/index.js';
import { requireFolder, type HostConfig, type WorkspaceConfig } from '../config/host-config.js';
import type { HostContext } from '../host-context.js';
import { Locks } from '../locks.js';
import { causeOf, withoutPathsOrSecrets } from '../observations/secret-mask.js';
import { eraseFolder, physicalPath } from '../paths.js';
import { plainFiles } from './file-finder.js';
import { hostSandboxes, revParse } from './git-access.js';
import { GitSettings } from './git-settings.js';
import { decoded, GitShell, recordsOf } from './git-shell.js';
import { Guards } from './guards.js';
import { HostGit, type OpenShell } from './host-git.js';
import { readChanges } from './read-changes.js';
import { openRepository, topAbove } from './repository.js';
import { undoTurns } from './rewind/undo.js';
import { checkoutOf, eraseSnapshots, takeSnapshot, type Place } from './snapshots.js';
import { WorktreeFolders, type WorktreeNote } from './worktree-folders.js';
import { Worktree, type Origin } from './worktree.js';

type Taken = Awaited<ReturnType<Host['takeSnapshot']>>;

interface Terms {
  unwanted?: AbortSignal;
  /** A checkout may download large files. */
  mayFetch?: boolean;
  /** The worktree's shell is sure to be needed, so it starts beside the workspace's. */
  isEager?: boolean;
}

/** Gives a shell that may write the files of one of the workspace's own checkouts. */
export type Reach = (top: string) => GitShell;

/** The folders that agents work in: workspaces, and the worktrees made from them. */
export class Checkouts {
  readonly guards: Guards;
  readonly folders: WorktreeFolders;
  readonly git: HostGit;
  private readonly committed = new Set<string>();
  private readonly steps = new Locks();

  constructor(
    private readonly config: HostConfig,
    private readonly context: Pick<HostContext, 'dataDir' | 'hidden' | 'env' | 'mask' | 'supervisor' | 'log'>,
  ) {
    const { dataDir, supervisor } = context;
    this.folders = new WorktreeFolders(config.worktrees, join(dataDir, 'worktrees'), supervisor.account);
    this.git = new HostGit(context, config);
    this.guards = new Guards(config, context, this.folders, this.git);
  }

  async gitStateOf({ path, remote }: WorkspaceConfig): Promise<Workspace['git']> {
    if (remote) return 'committed';
    if (!(await topAbove(path))) return 'none';
    if (this.committed.has(path)) return 'committed';
    if ((await revParse(path, '--verify', '--quiet', 'HEAD')).length === 0)
      return (await revParse(path, '--show-toplevel')).length === 0 ? 'none' : 'empty';
    this.committed.add(path);
    return 'committed';
  }

  /** Where a check runs. It waits for a snapshot that is under way, which must not hold what the check writes. */
  async folderOf(workspace: string, worktree: string | undefined): Promise<string> {
    const { path } = await this.requireWorkspace(workspace);
    if (worktree === undefined) return path;
    const note = await this.steps.run(worktree, () => this.folders.readNote(worktree));
    const folder = note && resolve(this.folders.topOf(worktree), note.prefix);
    if (folder && existsSync(folder)) return folder;
    throw new DecklogError('not_found', "The conversation's worktree is missing.");
  }

  /** For the home folder of an agent or a check. Either may be needed to mend the settings, so it starts without. */
  async passOnGitSettings(workspace: string, home: string): Promise<void> {
    const { path } = await this.requireWorkspace(workspace);
    await GitSettings.read(path, this.context.env)
      .then((settings) => settings.writeTo(home, this.context.supervisor.isolation === 'sandbox'))
      .catch((err: unknown) => this.context.log.warn({ err }, "Git's settings could not be passed on"));
  }

  async ensureWorktree(ref: CheckoutRef, unwanted: AbortSignal, origin?: Origin): Promise<WorktreeNote> {
    await this.folders.makeRoom(ref.conversation);
    return this.inWorktree(ref, (worktree) => worktree.ensure(origin), { unwanted, mayFetch: true });
  }

  noteSetUp(conversation: string): Promise<void> {
    return this.steps.run(conversation, async () => {
      const note = await this.folders.readNote(conversation);
      if (note) await this.folders.writeNote(conversation, { ...note, stage: 'ready' });
    });
  }

  /** A checkout of one commit, in which no agent works. */
  async makeCopy(ref: CheckoutRef, commit: string): Promise<void> {
    await this.folders.makeRoom(ref.conversation);
    await this.inWorktree(ref, (worktree) => worktree.makeCopy(commit), { mayFetch: true });
  }

  removeWorktree(
    ref: CheckoutRef,
    isInUse: () => boolean,
    remove = (worktree: Worktree): Promise<void> => worktree.remove(),
  ): Promise<void> {
    return this.inWorktree(ref, async (worktree) => {
      if (isInUse()) throw new DecklogError('refused', 'The worktree is kept, since its agent is running.');
      await remove(worktree);
      await this.folders.forget(ref.conversation);
    });
  }

  /** Of a workspace that the host no longer has, only what is in Decklog's own folders can go. */
  erase(ref: CheckoutRef): Promise<void> {
    const { conversation } = ref;
    return this.steps.run(conversation, async () => {
      const isKnown = this.config.workspaces.some(({ id }) => id === ref.workspace);
      if (isKnown && (await topAbove((await this.requireWorkspace(ref.workspace)).path))) {
        if (ref.worktree) await this.folders.makeRoom(conversation);
        await this.withGit(ref, async (place) => {
          await place.worktree?.erase();
          await eraseSnapshots(place);
        });
      }
      await eraseFolder(dirname(this.folders.topOf(conversation)));
      await this.folders.forget(conversation);
    });
  }

  inspectWorktree(ref: CheckoutRef): Promise<UnsavedWork> {
    return this.inWorktree(ref, (worktree) => worktree.unsavedWork(), { isEager: true });
  }

  /**
   * Gives the ids of the tree and of `HEAD`, or null where there is no git. A worktree gets the workspace's branches before a turn,
   * and gives its own back after one. `tell` hears if that goes wrong.
   */
  snapshot(
    ref: CheckoutRef,
    edge: 'before' | 'after',
    tell: (notice: string) => void,
    unwanted?: AbortSignal,
  ): Promise<Taken | null> {
    const failed = (what: string) => (error: unknown) => tell(`${what} ${causeOf(error)}`);
    const take = async (place: Place): Promise<Taken> => {
      const { worktree } = place;
      if (edge === 'before')
        await worktree?.bring().catch(failed("The agent did not get the workspace's branches."));
      try {
        const head = await (await checkoutOf(place)).shell.commitOf('HEAD');
        return { tree: await takeSnapshot(place), ...(head && { head }) };
      } finally {
        if (edge === 'after')
          await worktree?.publish(tell).catch(failed("The workspace did not get the agent's commits."));
      }
    };
    return this.steps.run(ref.conversation, async () => {
      const { path } = await this.requireWorkspace(ref.workspace);
      return (await topAbove(path)) ? this.withGit(ref, take, { unwanted, isEager: true }) : null;
    });
  }

  readChanges(order: ChangesOrder): Promise<ChangesAnswer> {
    const read = (): Promise<ChangesAnswer> =>
      this.withGit(order, (place) => readChanges(place, order, this.context.mask), {
        isEager: Boolean(order.standing),
      });
    // It takes no turn, so that it holds up none. No sandbox starts on a folder that is just being removed.
    const around = dirname(this.folders.topOf(order.conversation));
    const wasThere = existsSync(around);
    return read().catch((error: unknown) => {
      if (wasThere && !existsSync(around)) return read();
      throw error;
    });
  }

  undoTurns(order: UndoOrder): ReturnType<Host['undoTurns']> {
    return this.inTurn(order, (place) => undoTurns(place, order, this.context.mask), { isEager: true });
  }

  /** After the conversation's earlier steps, and before its later ones. */
  inTurn<Result>(ref: CheckoutRef, work: (place: Place) => Promise<Result>, terms?: Terms): Promise<Result> {
    return this.steps.run(ref.conversation, () => this.withGit(ref, work, terms));
  }

  /** Relative to the agent's folder, and without what git ignores. */
  async listFiles(ref: CheckoutRef): Promise<string[]> {
    const folder = await this.folderOf(ref.workspace, ref.worktree ? ref.conversation : undefined);
    if (!(await topAbove(folder))) return plainFiles(folder);
    const list = (shell: GitShell): Promise<string> =>
      shell.at(folder).git('ls-files', '-z', '--cached', '--others', '--exclude-standard');
    return [...new Set(recordsOf(await this.readIn(ref, list)))];
  }

  async readFile(ref: CheckoutRef, path: string): Promise<string> {
    const read = (shell: GitShell, prefix: string): Promise<string> => {
      const file = `./${path.startsWith('/') ? '' : prefix}${path}`;
      return shell.sh`[ ! -f ${file} ] || head -c 262144 ${file}`;
    };
    return this.context.mask.text(await this.readIn(ref, read));
  }

  private readIn(
    ref: CheckoutRef,
    read: (shell: GitShell, prefix: string) => Promise<string>,
  ): Promise<string> {
    const work = async ({ workspace, worktree }: Place): Promise<string> =>
      decoded(await read(((await worktree?.open()) ?? workspace).shell, workspace.prefix));
    return this.withGit(ref, work, { isEager: true });
  }

  close(): Promise<void> {
    return this.git.close();
  }

  inWorktree<Result>(
    ref: CheckoutRef,
    work: (worktree: Worktree) => Promise<Result>,
    terms?: Terms,
  ): Promise<Result> {
    return this.inTurn({ ...ref, worktree: true }, ({ worktree }) => work(worktree as Worktree), terms);
  }

  async withGit<Result>(
    ref: CheckoutRef,
    work: (place: Place & { reach: Reach }) => Promise<Result>,
    { unwanted, mayFetch, isEager }: Terms = {},
  ): Promise<Result> {
    const { conversation } = ref;
    const { folders, context, config, guards } = this;
    const configured = await this.requireWorkspace(ref.workspace);
    const own = [context.dataDir, ...context.hidden, config.worktrees];
    const leftOut = await Promise.all(own.map((path) => physicalPath(resolve(path))));
    const inPlace = async (open: OpenShell, home: string): Promise<Result> => {
      const settings = await GitSettings.read(configured.path, context.env);
      await settings.writeTo(home);
      const layout = await guards.layoutOf(configured, settings);
      const around = ref.worktree ? dirname(folders.topOf(conversation)) : null;
      const sandboxes = hostSandboxes(layout, conversation, around, guards.readOnly());
      const network = mayFetch || settings.isPartialClone() ? { hosts: ['*'] } : undefined;
      const shell = open({ ...sandboxes.worktree, network });
      const [workspace, note] = await Promise.all([
        openRepository(open({ ...sandboxes.workspace, network }).at(layout.folder)),
        folders.readNote(conversation),
        around && isEager && existsSync(around) && shell.must(':'),
      ]);
      const worktree = around ? new Worktree(conversation, folders, note, workspace, settings, shell) : null;
      const reach: Reach = (top) => {
        const readOnly = ['config', 'hooks'].map((name) => join(layout.commonDir, name)).filter(existsSync);
        return open({ ...sandboxes.workspace, write: [top, ...layout.write], readOnly, network }).at(top);
      };
      return work({ conversation, workspace, worktree, leftOut, reach });
    };
    try {
      return await this.git.run(inPlace, unwanted);
    } catch (error) {
      if (!(error instanceof DecklogError)) throw error;
      const message = withoutPathsOrSecrets(error.message, context.mask, [
        config.worktrees,
        context.dataDir,
        configured.path,
      ]);
      throw new DecklogError(error.code, message, error.suggestion);
    }
  }

  async requireWorkspace(id: string): Promise<WorkspaceConfig> {
    const workspace = this.config.workspaces.find((candidate) => candidate.id === id);
    if (!workspace) throw new DecklogError('not_found', `The host has no workspace "${id}".`);
    await requireFolder(workspace);
    return workspace;
  }
}
