import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { DecklogError } from '../../contracts/index.js';
import { withAnySignal } from '../../contracts/outages.js';
import { Checkouts } from '../checkouts/checkouts.js';
import { GitSettings } from '../checkouts/git-settings.js';
import { decoded, encoded, linesOf, type GitShell } from '../checkouts/git-shell.js';
import { addMissingObjects } from '../checkouts/lending.js';
import { openRepository, type Repository } from '../checkouts/repository.js';
import type { Remote, WorkspaceConfig } from '../config/host-config.js';
import { remoteAt } from '../config/read-workspace.js';
import { forgeLogin } from '../config/workspace-secrets.js';
import type { HostContext } from '../host-context.js';
import { Locks } from '../locks.js';
import { withoutPathsOrSecrets } from '../observations/secret-mask.js';
import { Forge } from './forge.js';
import { RemoteGit, type Holdings } from './remote-git.js';

export const REMOTE_PATIENCE_SECONDS = 240;
const ALL_REFS = ['refs/heads/*', 'refs/tags/*'];
const LIST = ['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads', 'refs/remotes', 'refs/tags'];
/** Those of conversations, which are the host's own even in a clone. */
const OWN_BRANCH = /^refs\/(remotes\/agent\/|heads\/decklog\/[^/]{1,8}$)/;

/** What a remote has, by full names. All of it is now in the workspace too. */
export type Fetched = Awaited<ReturnType<RemoteGit['list']>>;

/** Moves commits between a workspace and its remote: its URL, or else its forge, or else its `origin`. */
export class Remotes {
  private readonly closing = new AbortController();
  readonly closed = this.closing.signal;
  /** An older answer of the remote must not be written over a newer one. */
  private readonly fetches = new Locks();
  private readonly folder: string;

  constructor(
    private readonly context: Pick<HostContext, 'dataDir' | 'env' | 'mask'>,
    private readonly checkouts: Checkouts,
  ) {
    this.folder = join(context.dataDir, 'remotes');
  }

  /** Drops what a host that was killed has left. */
  recover(): Promise<void> {
    return rm(this.folder, { recursive: true, force: true });
  }

  forgeOf({ id, forge }: WorkspaceConfig): Forge {
    if (forge) return new Forge(forge, this.context);
    const remedy = 'Give it one in decklog.yaml, as docs/forges.md shows.';
    throw new DecklogError('refused', `The workspace ${id} has no forge.`, remedy);
  }

  /** A clone gets every branch and tag besides. A folder's own branches stay as they are. */
  async fetch(workspace: WorkspaceConfig, names: string[], seconds?: number): Promise<Fetched> {
    const work = async (git: RemoteGit, { refs }: Holdings): Promise<Fetched> => {
      const fetched = await git.list(workspace.remote ? [...ALL_REFS, ...names] : names);
      const isNew = await git.fetch(fetched.ids.values());
      await this.takeIn(workspace, isNew && git, 'objects', (shell) =>
        track(shell, workspace, refs, fetched),
      );
      return fetched;
    };
    return (
      (await this.fetches.run(workspace.id, () => this.exchange(workspace, work, seconds))) ?? {
        ids: new Map(),
      }
    );
  }

  /** For one that no branch or tag has. */
  async fetchCommit(workspace: WorkspaceConfig, id: string): Promise<void> {
    await this.exchange(workspace, async (git) =>
      this.takeIn(workspace, (await git.fetch([id])) && git, 'objects'),
    );
  }

  /** A checkout could not download them, since it has no login. */
  async fetchLargeFiles(workspace: WorkspaceConfig, commit: string): Promise<void> {
    if (!(await this.hasLargeFiles(workspace, commit))) return;
    await this.exchange(workspace, async (git) => {
      await git.fetchLargeFiles(commit);
      await this.takeIn(workspace, git, 'lfs/objects');
    });
  }

  /** Sets the remote's branch, given by its full name, only if it is at `expected` or, without that, missing. */
  async push(workspace: WorkspaceConfig, commit: string, branch: string, expected?: string): Promise<void> {
    const hasLargeFiles = await this.hasLargeFiles(workspace, commit);
    await this.exchange(workspace, async (git) => {
      if (hasLargeFiles) await git.pushLargeFiles(commit);
      await git.push(commit, branch, expected);
    });
  }

  /** In the sandbox, with no network, and no leave to write the workspace's files. */
  async inRepository<Result>(
    workspace: WorkspaceConfig,
    work: (repository: Repository, home: string, settings: GitSettings) => Promise<Result>,
    furnish?: (home: string) => Promise<unknown>,
  ): Promise<Result> {
    const settings = await GitSettings.read(workspace.path, this.context.env);
    const { folder, top, write, read } = await this.checkouts.guards.layoutOf(workspace, settings);
    return this.checkouts.git
      .run(async (open, home) => {
        await settings.writeTo(home);
        await furnish?.(home);
        const shell = open({ write, read: [top, ...read], readOnly: this.checkouts.guards.readOnly() });
        return work(await openRepository(shell.at(folder)), home, settings);
      })
      .catch(this.rethrow(workspace));
  }

  close(): void {
    this.closing.abort(new DecklogError('unavailable', 'The host is stopping.'));
  }

  private async hasLargeFiles(workspace: WorkspaceConfig, commit: string): Promise<boolean> {
    const search = ['grep', '--quiet', 'filter=lfs', commit, '--', '*.gitattributes'];
    const isFiltered = ['config', '--get-regexp', '^filter\\.lfs\\.'];
    return this.inRepository(
      workspace,
      async ({ shell }) => (await shell.ask(...isFiltered)) !== null && (await shell.ask(...search)) !== null,
    );
  }

  /** Gives nothing for a folder that has no remote. */
  private async exchange<Result>(
    workspace: WorkspaceConfig,
    work: (git: RemoteGit, holdings: Holdings) => Promise<Result>,
    seconds = REMOTE_PATIENCE_SECONDS,
  ): Promise<Result | undefined> {
    const { origin, ...holdings } = await this.inRepository(
      workspace,
      async ({ shell, commonDir, format }, _, settings) => ({
        ...{ commonDir, format, isPartial: settings.isPartialClone() },
        refs: linesOf(await shell.git(...LIST))
          .map((line) => `${line}\n`)
          .join(''),
        shallow: await shell.read(join(commonDir, 'shallow')),
        origin: await shell.ask('config', 'remote.origin.url'),
      }),
    );
    const remote = this.remoteOf(workspace, origin);
    if (!remote) return undefined;
    const [folder, patience] = [join(this.folder, randomUUID()), new AbortController()];
    const late = new DecklogError('refused', `${remote.url} did not finish answering within ${seconds} s.`);
    const timer = setTimeout(() => patience.abort(late), seconds * 1000);
    try {
      const env = { ...this.context.env, PATH: await this.checkouts.git.safePath() };
      return await withAnySignal([patience.signal, this.closed], async (signal) => {
        const git = new RemoteGit(folder, remote, holdings, env, signal);
        await git.init();
        return work(git, holdings);
      });
    } catch (error) {
      return this.rethrow(workspace)(error);
    } finally {
      clearTimeout(timer);
      await rm(folder, { recursive: true, force: true });
    }
  }

  /** The token goes only to an address that decklog.yaml gives as the forge's. */
  private remoteOf({ remote, forge, path }: WorkspaceConfig, origin: string | null): Remote | null {
    const url = remote?.url ?? (forge && `${forge.repository}.git`);
    if (!url) return origin ? remoteAt(decoded(origin).replace(/^(?=\.\.?\/)/, () => `${path}/`)) : null;
    const isForge = url.replace(/(\.git)?\/?$/, '') === forge?.repository;
    return { url, login: remote?.login ?? (isForge ? forgeLogin(forge, this.context.env) : undefined) };
  }

  /** The sandbox does the writing, since an agent may have put a link among the workspace's objects. */
  private async takeIn(
    workspace: WorkspaceConfig,
    source: RemoteGit | false,
    part: 'objects' | 'lfs/objects',
    then?: (shell: GitShell) => Promise<void>,
  ): Promise<void> {
    const from = source && join(source.folder, part);
    await this.inRepository(
      workspace,
      async ({ shell, commonDir }, home) => {
        await addMissingObjects(shell, join(home, 'fetched'), join(commonDir, part), 'copy');
        await then?.(shell);
      },
      async (home) => from && existsSync(from) && rename(from, join(home, 'fetched')),
    );
  }

  private rethrow({ path }: WorkspaceConfig): (error: unknown) => never {
    return (error) => {
      if (!(error instanceof DecklogError)) throw error;
      const { mask, dataDir } = this.context;
      throw new DecklogError(
        error.code,
        withoutPathsOrSecrets(error.message, mask, [dataDir, path]),
        error.suggestion,
      );
    };
  }
}

/** Where a workspace notes what its remote has. A folder's `origin` need not be its forge. */
export function trackingName({ remote, forge }: WorkspaceConfig, name: string): string {
  return name.replace(
    /^refs\/(heads\/|(?=pull\/))/,
    `refs/remotes/${forge && !remote ? 'forge' : 'origin'}/`,
  );
}

/** A clone's branches and tags become the remote's. A folder gets only the tags that it lacks. */
async function track(
  shell: GitShell,
  workspace: WorkspaceConfig,
  refs: string,
  { ids, head }: Fetched,
): Promise<void> {
  const held = new Map(linesOf(decoded(refs)).map((line) => line.split(' ').reverse() as [string, string]));
  const wanted = new Map<string, string>();
  for (const [name, id] of ids) {
    const tracking = trackingName(workspace, name);
    if (workspace.remote || tracking !== name || !held.has(name)) wanted.set(tracking, id);
    if (workspace.remote && name.startsWith('refs/heads/') && !OWN_BRANCH.test(name)) wanted.set(name, id);
  }
  const isGone = (name: string): boolean =>
    !wanted.has(name) && !OWN_BRANCH.test(name) && !name.includes('/pull/');
  const gone = workspace.remote ? [...held.keys()].filter(isGone) : [];
  const moved = [...wanted].filter(([name, id]) => held.get(name) !== id);
  const base = workspace.remote && ids.get(workspace.base ? `refs/heads/${workspace.base}` : (head ?? ''));
  // Nobody is there to clear up after a git that was killed, and none lives this long.
  if (workspace.remote) await shell.sh`find .git/refs .git/*.lock -name '*.lock' -mmin +2 -delete || :`;
  // Apart, since a branch `fix` that has gone would stand in the way of `fix/login`.
  await shell.feed(
    gone.map((name) => encoded(`delete ${name}`)),
    'update-ref',
    '--stdin',
  );
  const updates = moved.map(([name, id]) => encoded(`update ${name} ${id}`));
  await shell.feed(updates, 'update-ref', '--stdin').catch((error: unknown) => {
    // A folder's owner does the pruning there, and the commits have come all the same.
    if (workspace.remote) throw error;
  });
  if (base) await shell.git('update-ref', '--no-deref', 'HEAD', base);
}
