import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { basename, join, relative } from 'node:path';
import type { HostConfig, WorkspaceConfig } from '../config/host-config.js';
import type { HostContext } from '../host-context.js';
import { Locks } from '../locks.js';
import { causeOf } from '../observations/secret-mask.js';
import { physicalPath } from '../paths.js';
import type { FileAccess } from '../sandbox/file-rules.js';
import { accountHome } from '../sandbox/toolchains.js';
import { disarm, type Baseline } from './disarm.js';
import { layoutOf, sharedAccess, worktreeAccess, type GitAccess, type Layout } from './git-access.js';
import { GitSettings } from './git-settings.js';
import { HostGit } from './host-git.js';
import { HUGE_FILE_BYTES } from './trees.js';
import { WorktreeFolders } from './worktree-folders.js';

const MAX_NAMED = 10;

/** An agent or a check that has been let into a folder, until what it wrote there has been disarmed for the last time. */
interface Guard extends Baseline {
  workspace: string;
  layout: Layout;
}

/** Keeps git safe from those who work in its folders. Each guard is also on disk, for a host that was killed. */
export class Guards {
  private readonly open = new Map<string, Guard>();
  private readonly steps = new Locks();
  private readonly folder: string;

  constructor(
    private readonly config: HostConfig,
    private readonly context: Pick<HostContext, 'dataDir' | 'env' | 'supervisor' | 'log'>,
    private readonly folders: WorktreeFolders,
    private readonly git: HostGit,
  ) {
    this.folder = join(context.dataDir, 'git-guards');
  }

  /** Disarms what the agents of an earlier host wrote. They have all been ended. */
  async recover(): Promise<void> {
    for (const name of await readdir(this.folder).catch(() => [])) {
      if (!name.endsWith('.json')) continue;
      const id = decodeURIComponent(basename(name, '.json'));
      this.open.set(id, JSON.parse(await readFile(this.fileOf(id), 'utf8')) as Guard);
      await this.release(id);
    }
  }

  /** While an agent works in the folder it can forge what says where the repository is, so the last answer stands. */
  async layoutOf({ id, path }: WorkspaceConfig, settings: GitSettings): Promise<Layout> {
    const working = [...this.open.values()].find(({ workspace, isShared }) => isShared && workspace === id);
    return working?.layout ?? layoutOf(path, settings);
  }

  /** What is read-only for those now at work. So it is for the host's git, whose filters may run the project's code. */
  readOnly(): string[] {
    return [...this.open.values()].flatMap(({ access }) => access.readOnly);
  }

  /** Gives what the sandbox of an agent or a check must allow. A worktree is named by its conversation. */
  async admit(id: string, workspace: WorkspaceConfig, worktree: string | undefined): Promise<FileAccess> {
    const { env, supervisor } = this.context;
    if (supervisor.isolation !== 'sandbox') return {};
    // It may be needed to mend the settings, so it starts without.
    const settingsIn = (folder: string): Promise<GitSettings> =>
      GitSettings.read(folder, env).catch(() => new GitSettings([], env));
    const settings = await settingsIn(workspace.path);
    const layout = await this.layoutOf(workspace, settings);
    let access: GitAccess;
    if (worktree === undefined) {
      const paths = [accountHome(env), ...this.config.workspaces.map(({ path }) => path)];
      const [home = '', ...workspaces] = await Promise.all(paths.map(physicalPath));
      access = await sharedAccess(layout, settings, home, workspaces);
    } else {
      const top = await physicalPath(this.folders.topOf(worktree));
      access = await worktreeAccess(layout, worktree, top, await settingsIn(top));
    }
    const guard: Guard = {
      workspace: workspace.id,
      isShared: !worktree,
      layout,
      access,
      since: Date.now(),
      configs: {},
    };
    for (const path of access.readOnly.filter((each) => /\/config(\.worktree)?$/.test(each)))
      guard.configs[path] = await readSmallFile(path);
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await writeFile(`${this.fileOf(id)}.new`, JSON.stringify(guard), { mode: 0o600, flush: true });
    await rename(`${this.fileOf(id)}.new`, this.fileOf(id));
    this.open.set(id, guard);
    return access;
  }

  /** Gives a notice if anything was found, or if the search failed. It never rejects. */
  disarm(id: string): Promise<string | null> {
    return this.steps.run(id, () => this.sweep(id, false));
  }

  /** The same, once the last of its processes has ended. */
  release(id: string): Promise<string | null> {
    return this.steps.run(id, () => this.sweep(id, true));
  }

  private async sweep(id: string, isLast: boolean): Promise<string | null> {
    const guard = this.open.get(id);
    if (!guard) return null;
    const { write, hidden } = guard.access;
    try {
      const paths = await this.git.run((open) => disarm(open({ write, hidden }), guard));
      if (isLast) await rm(this.fileOf(id));
      if (paths.length === 0) return null;
      this.context.log.warn({ paths }, 'Files that could make git run a program were set aside');
      const names = paths.slice(0, MAX_NAMED).map((path) => relative(write[0] ?? '/', path));
      return (
        `Git could have run a program through what was written to ${names.join(', ')}${paths.length > MAX_NAMED ? ' and more' : ''}. ` +
        'That part is removed. Each original is beside it, with ".disarmed" in its name: put it back if it is yours.'
      );
    } catch (err) {
      this.context.log.error({ err }, "An agent's folder could not be searched for git settings and hooks");
      return `The folder could not be searched for new git settings and hooks, so run git there with care. ${causeOf(err)}`;
    } finally {
      if (isLast) this.open.delete(id);
    }
  }

  private fileOf(id: string): string {
    return join(this.folder, `${encodeURIComponent(id)}.json`);
  }
}

/** An agent could have left a pipe or a huge file under the name. */
async function readSmallFile(path: string): Promise<string> {
  const stats = await stat(path);
  return stats.isFile() && stats.size < HUGE_FILE_BYTES ? readFile(path, 'latin1') : '';
}
