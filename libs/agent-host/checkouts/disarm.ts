// A sandbox keeps an agent from the settings and hooks that were there. It cannot keep it from making a new repository,
// whose settings a person's `git status` would obey. So that is looked for after each turn. Paths here are in bytes.
import { randomUUID } from 'node:crypto';
import type { Stats } from 'node:fs';
import { lstat, readdir, realpath } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { isInside } from '../paths.js';
import type { GitAccess } from './git-access.js';
import { anyOf, configText } from './git-settings.js';
import { decoded, encoded, GitShell, quoteBytes, recordsOf } from './git-shell.js';
import { HUGE_FILE_BYTES } from './trees.js';

/** Settings that name no program and no other file of settings. */
const HARMLESS = anyOf(
  /core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)/,
  /core\.(autocrlf|eol|safecrlf|quotepath|sparsecheckout\w*|sharedrepository)|(commit|tag)\.gpgsign/,
  /(extensions|user|index|color|advice|fetch|push|rerere)\.\w+|pull\.(rebase|ff)|gc\.auto|init\.defaultbranch/,
  /remote\..+\.(url|pushurl|fetch|push|promisor|partialclonefilter|tagopt|mirror|prune|gh-resolved)/,
  /branch\..+\.(?!mergeoptions$)[\w-]+|submodule\.(.+\.)?(url|active|branch)|lfs\.(repositoryformatversion|.+\.(access|locksverify))/,
);
const EXEC_LINE = /^\s*(x|exec)\s.*$/gm;

/** How things stood when an agent or a check was let into a folder. */
export interface Baseline {
  /** By the clock that the kernel stamps files with, which no program can set back for a file. */
  since: number;
  access: GitAccess;
  /** The text of each read-only `config`. It is writable again once someone outside has saved it. */
  configs: Record<string, string>;
  isShared: boolean;
}

/** Takes out of git's sight what was written since and could make it run a program. Gives the paths. */
export async function disarm(shell: GitShell, baseline: Baseline): Promise<string[]> {
  const sweep = new Sweep(shell.at('/'), baseline);
  await sweep.run();
  return sweep.disarmed.map(decoded);
}

class Sweep {
  readonly disarmed: string[] = [];
  private readonly roots: string[];

  constructor(
    private readonly shell: GitShell,
    private readonly baseline: Baseline,
  ) {
    this.roots = baseline.access.write.map(encoded);
  }

  async run(): Promise<void> {
    // Git can use a folder that cannot be listed.
    const open = `-type d ! -perm -u=rx -exec chmod u+rx {} \\; -false -o`;
    const search = `find ${this.roots.map(quoteBytes).join(' ')} ${open} \\( -iname HEAD -o -iname .git \\) -print0 || :`;
    const failures: unknown[] = [];
    for (const path of new Set(recordsOf(await this.shell.must(search))))
      // One that cannot be mended must not shield the rest.
      await this.check(path).catch((error: unknown) => failures.push(error));
    if (failures.length > 0) throw failures[0];
  }

  private async check(path: string): Promise<void> {
    if (basename(path).toLowerCase() === '.git') await this.checkPointer(path, dirname(path));
    else if (await isGitFolder(dirname(path))) await this.checkRepository(dirname(path));
  }

  private async checkRepository(gitDir: string): Promise<void> {
    for (const name of ['config', 'config.worktree']) await this.checkConfig(join(gitDir, name));
    await this.checkHooks(join(gitDir, 'hooks'));
    await this.checkPointer(join(gitDir, 'commondir'), gitDir);
    const todo = join(gitDir, 'rebase-merge/git-rebase-todo');
    const steps = await this.newText(todo);
    if (steps.match(EXEC_LINE)) await this.setAside(todo, steps.replace(EXEC_LINE, ''));
    // A strategy with a slash in it is the path of a program.
    for (const path of ['rebase-merge/strategy', 'sequencer/opts'].map((name) => join(gitDir, name)))
      if ((await this.newText(path)).includes('/')) await this.setAside(path);
    // The next agent in a shared folder would be let into whatever it names.
    const alternates = join(gitDir, 'objects/info/alternates');
    if (this.baseline.isShared && (await this.newText(alternates))) await this.setAside(alternates);
  }

  /** A `.git` or `commondir` that names another folder must name one that this search finds. */
  private async checkPointer(path: string, from: string): Promise<void> {
    if ((await statsOf(path))?.isDirectory()) return;
    const text = await this.newText(path);
    if (!text) return;
    const target = text.replace(/^gitdir: /, '').replace(/[\r\n]+$/, '');
    if (!(await this.isOwn(from, target)) || !(await isGitFolder(resolve(from, target))))
      await this.setAside(path);
  }

  private async checkConfig(path: string): Promise<void> {
    const text = await this.newText(path);
    if (!text) return;
    const earlier = await this.settingsIn(this.baseline.configs[decoded(path)] ?? '');
    const [all, kept] = [await this.settingsIn(text), [] as string[]];
    for (const setting of all) {
      const [key = '', value = ''] = setting.split(/\n(.*)/s);
      const isOwnFolder = key === 'core.worktree' && (await this.isOwn(dirname(path), value));
      if (HARMLESS.test(key) || isOwnFolder || earlier.includes(setting)) kept.push(setting);
    }
    if (kept.length === all.length) return;
    const settings = kept
      .map((setting) => setting.split(/\n(.*)/s))
      .map(([key = '', value = 'true']) => ({ key, value }));
    await this.setAside(path, configText(settings));
  }

  private async checkHooks(folder: string): Promise<void> {
    if (this.baseline.access.readOnly.includes(decoded(folder))) return;
    const names = await readdir(bytesOf(folder), 'latin1').catch(() => []);
    const hooks = names.filter((name) => !name.endsWith('.sample')).map((name) => join(folder, name));
    if ((await statsOf(folder))?.isDirectory()) {
      if (hooks.length > 0 && (await this.isAnyNew([folder, ...hooks]))) await this.setAside(folder);
    } else if (await this.isAnyNew([folder])) {
      await this.setAside(folder);
    }
  }

  /** Nothing for a file that is missing or old. What cannot be judged is set aside: a link could later lead to any text. */
  private async newText(path: string): Promise<string> {
    if (!(await this.isAnyNew([path]))) return '';
    const [stats, file] = [await statsOf(path), quoteBytes(path)];
    const isReadable = stats?.isFile() && stats.size <= HUGE_FILE_BYTES;
    const text = isReadable
      ? await this.shell.must(`[ -r ${file} ] || chmod u+r ${file}; cat ${file}`)
      : null;
    // A zero byte ends a name for git, and is dropped by a shell.
    if (text !== null && !text.includes('\0')) return text;
    await this.setAside(path);
    return '';
  }

  private async isAnyNew(paths: string[]): Promise<boolean> {
    const all = await Promise.all(paths.map(statsOf));
    return all.some((stats) => stats && stats.ctimeMs >= this.baseline.since);
  }

  /** Whether the way leads, through no link, to a place that the agent may write. */
  private async isOwn(from: string, way: string): Promise<boolean> {
    const reached = await realpath(bytesOf(way.startsWith('/') ? way : `${from}/${way}`), 'latin1').catch(
      () => null,
    );
    return reached === resolve(from, way) && this.roots.some((root) => isInside(root, reached));
  }

  /** Each is a key, and then a line break and its value. Text that git cannot read stops git, too, and has none. */
  private async settingsIn(text: string): Promise<string[]> {
    const copy = this.shell.scratchPath();
    await this.shell.write(copy, text);
    return recordsOf((await this.shell.ask('config', '--file', copy, '--list', '-z')) ?? '');
  }

  /** Nothing is lost, since a person may have written it meanwhile. */
  private async setAside(path: string, replacement?: string): Promise<void> {
    const [here, aside, folder] = [path, `${path}.disarmed-${randomUUID().slice(0, 8)}`, dirname(path)].map(
      quoteBytes,
    );
    const refill = replacement === undefined ? '' : ` && printf %s ${quoteBytes(replacement)} > ${here}`;
    await this.shell.must(`chmod u+w ${folder}; mv ${here} ${aside}${refill}`);
    this.disarmed.push(path);
  }
}

async function isGitFolder(folder: string): Promise<boolean> {
  const [head, common, objects, refs] = await Promise.all(
    ['HEAD', 'commondir', 'objects', 'refs'].map((name) => statsOf(join(folder, name))),
  );
  return Boolean(head && (common ?? (objects && refs)));
}

function statsOf(path: string): Promise<Stats | null> {
  return lstat(bytesOf(path)).catch(() => null);
}

function bytesOf(path: string): Buffer {
  return Buffer.from(path, 'latin1');
}
