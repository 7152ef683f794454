import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { lchown, mkdir, readdir, stat, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { isInside, physicalPath } from '../paths.js';

/** What a sandbox must allow for git to work in a folder. The paths are physical, and all exist. */
export interface GitAccess {
  write: string[];
  read: string[];
  /** Inside `write`. Git runs what these name, so they must be neither changed nor moved. */
  readOnly: string[];
  /** Inside `write`. */
  hidden: string[];
}

/** A worktree reads the objects that it is lent, and nothing else of the workspace. */
export async function worktreeAccess(top: string, workspace: string, lent: string): Promise<GitAccess> {
  const { commonDir = workspace } = (await locate(workspace)) ?? {};
  const gitDir = join(top, '.git');
  return existing({
    write: [top],
    read: [join(commonDir, lent), join(commonDir, 'lfs'), ...(await alternatesOf(workspace))],
    readOnly: [...(await settingsOf(gitDir)), join(gitDir, 'workspace.config')],
    hidden: [],
  });
}

/** The repository of a shared folder may lie above it, or elsewhere. */
export async function sharedAccess(folder: string): Promise<GitAccess> {
  const found = await locate(folder);
  // A repository of dotfiles would lend the whole home folder.
  if (
    !found ||
    (isInside(found.top, await physicalPath(homedir())) && found.top !== (await physicalPath(folder)))
  )
    return existing({ write: [folder], read: [], readOnly: [], hidden: [] });
  const { top, gitDir, commonDir, hooks } = found;
  const linked = (await readdir(join(commonDir, 'worktrees')).catch(() => [])).map((name) =>
    join(commonDir, 'worktrees', name),
  );
  const isLinked = gitDir !== commonDir;
  return existing({
    write: [folder, commonDir],
    read: [top, hooks, ...(await alternatesOf(folder))],
    readOnly: [
      ...(await settingsOf(commonDir)),
      ...linked.filter((other) => other !== gitDir),
      ...(isLinked ? ['commondir', 'gitdir', 'config.worktree'].map((name) => join(gitDir, name)) : []),
      ...(gitDir === join(top, '.git') ? [] : [join(top, '.git')]),
      hooks,
    ],
    hidden: [await ensure(join(commonDir, 'decklog'))],
  });
}

/** With a `commondir` of its own making, an agent would have git read settings and hooks from any folder. */
async function settingsOf(gitDir: string): Promise<string[]> {
  return [
    ...['config', 'config.worktree'].map((name) => join(gitDir, name)),
    await ensure(join(gitDir, 'hooks')),
    await ensure(join(gitDir, 'commondir'), './\n'),
  ];
}

/** Only what exists can be protected. This makes a folder, or a file, for the owner of the folder around it. */
async function ensure(path: string, content?: string): Promise<string> {
  if (existsSync(path)) return path;
  const { uid, gid } = await stat(dirname(path));
  await (content === undefined ? mkdir(path, { recursive: true }) : writeFile(path, content));
  if (process.getuid?.() === 0) await lchown(path, uid, gid);
  return path;
}

async function locate(
  folder: string,
): Promise<Record<'top' | 'gitDir' | 'commonDir' | 'hooks', string> | null> {
  const places = ['--show-toplevel', '--git-dir', '--git-common-dir', '--git-path', 'hooks'];
  const [top, gitDir, commonDir, hooks] = await ask(folder, 'rev-parse', '--path-format=absolute', ...places);
  return top && gitDir && commonDir && hooks ? { top, gitDir, commonDir, hooks } : null;
}

async function alternatesOf(folder: string): Promise<string[]> {
  const lines = await ask(folder, '-c', 'core.quotePath=false', 'count-objects', '-v');
  return lines.flatMap((line) => /^alternate: (.*)/.exec(line)?.slice(1) ?? []);
}

/** These commands start no program, so they need no sandbox. */
async function ask(cwd: string, ...args: string[]): Promise<string[]> {
  const env = { PATH: process.env.PATH };
  return promisify(execFile)('git', ['-c', 'safe.directory=*', ...args], { cwd, env, timeout: 10_000 }).then(
    ({ stdout }) => stdout.split('\n'),
    () => [],
  );
}

async function existing(access: GitAccess): Promise<GitAccess> {
  const physical = async (paths: string[]): Promise<string[]> => [
    ...new Set(await Promise.all(paths.filter(existsSync).map((path) => physicalPath(resolve(path))))),
  ];
  const write = await physical(access.write);
  const isWritable = (path: string): boolean => write.some((folder) => isInside(folder, path));
  return {
    write,
    read: (await physical(access.read)).filter((path) => !isWritable(path)),
    readOnly: (await physical(access.readOnly)).filter(isWritable),
    hidden: await physical(access.hidden),
  };
}
