// Which paths a sandbox must allow for git to work, and which it must keep read-only because git runs what they name.
import { execFile } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { lchown, mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { systemFirst } from '../host-path.js';
import { isInside, physicalPath } from '../paths.js';
import type { FileAccess } from '../sandbox/file-rules.js';
import { GitSettings } from './git-settings.js';
import { linesOf } from './git-shell.js';
import { SETTINGS_FILE } from './lending.js';
import { keptFolder, topAbove } from './repository.js';

/** The paths are physical, and all exist. */
export type GitAccess = Required<FileAccess>;

/** Where the parts of a workspace's repository lie. Without a repository, where `git init` would put them. */
export interface Layout {
  folder: string;
  top: string;
  gitDir: string;
  commonDir: string;
  /** What a commit or a fetch changes. */
  write: string[];
  /** The objects that it borrows, and the files that its settings name. */
  read: string[];
  /** The folders from which a partial clone fetches what it lacks. */
  sources: string[];
}

export async function layoutOf(workspace: string, settings: GitSettings): Promise<Layout> {
  const folder = await physicalPath(workspace);
  const top = (await topAbove(folder)) ?? folder;
  const [gitDir, commonDir] = await revParse(
    folder,
    '--path-format=absolute',
    '--git-dir',
    '--git-common-dir',
  );
  const [read, sources, usual] = [settings.namedFiles(), settings.localSources(), join(folder, '.git')];
  if (!gitDir || !commonDir)
    return { folder, top: folder, gitDir: usual, commonDir: usual, write: [folder], read, sources };
  // The set grows, since a lender may borrow too.
  const borrowed = new Set([join(commonDir, 'objects')]);
  for (const objects of borrowed)
    for (const line of linesOf(await readFile(join(objects, 'info/alternates'), 'utf8').catch(() => '')))
      borrowed.add(resolve(objects, line));
  return {
    folder,
    top,
    gitDir,
    commonDir,
    write: [commonDir],
    read: [...read, ...[...borrowed].slice(1)],
    sources,
  };
}

/** It starts no program, so it needs no sandbox. It gives no line if it fails. */
export function revParse(folder: string, ...args: string[]): Promise<string[]> {
  return listed('\n', 'git', '-C', folder, '-c', 'safe.directory=*', 'rev-parse', ...args);
}

/** A worktree reads the objects that it is lent, and nothing else of the workspace. */
export async function worktreeAccess(
  layout: Layout,
  conversation: string,
  top: string,
  settings: GitSettings,
): Promise<GitAccess> {
  const gitDir = join(top, '.git');
  const lent = [keptFolder(layout.commonDir, conversation, 'lent'), join(layout.commonDir, 'lfs/objects')];
  // An agent in the workspace could have put a link there.
  const read = [
    ...(await Promise.all(lent.map(physicalPath))).filter((path) => lent.includes(path)),
    ...layout.read,
  ];
  const guarded = [...ownFilesOf(gitDir), { path: join(gitDir, SETTINGS_FILE) }, ...namedBy(settings, top)];
  return { write: [top], read, readOnly: await pin(guarded, [top]), hidden: [] };
}

/** The repository of a shared folder may lie above it or elsewhere, and others may lie in it. */
export async function sharedAccess(
  layout: Layout,
  settings: GitSettings,
  home: string,
  workspaces: string[],
): Promise<GitAccess> {
  const { folder, top, gitDir, commonDir } = layout;
  // A repository of dotfiles would lend all that is in the home folder.
  const isLent = !layout.write.includes(folder) && (top === folder || !isInside(top, home));
  const write = isLent ? [folder, commonDir] : [folder];
  const worktrees = join(commonDir, 'worktrees');
  const guarded: Pin[] = [
    ...(isLent
      ? [
          ...ownFilesOf(commonDir, settings.isApartFromFiles()),
          alternatesOf(commonDir),
          ...namedBy(settings, top),
        ]
      : []),
    ...entriesOf(worktrees).flatMap((path) => (path === gitDir ? [] : [{ path }])),
    ...['commondir', 'gitdir'].map((name) => ({ path: join(gitDir, name) })),
    { path: join(gitDir, 'config.worktree'), made: settings.hasWorktreeConfig() ? '' : undefined },
  ];
  for (const path of await repositoriesIn(folder, commonDir)) {
    if (!(await stat(path).catch(() => null))?.isDirectory()) guarded.push({ path });
    else if (workspaces.includes(dirname(path))) guarded.push(...ownFilesOf(path), alternatesOf(path));
    else guarded.push({ path: join(path, 'config') }, { path: join(path, 'hooks'), made: FOLDER });
  }
  const kept: Pin[] = isLent ? [{ path: join(commonDir, 'decklog'), made: FOLDER }] : [];
  const read = [...(isLent ? [top] : []), ...layout.read];
  return { write, read, readOnly: await pin(guarded, write), hidden: await pin(kept, write) };
}

/**
 * For the host's git. It has one shell for the workspace, and another for a worktree, which is in the folder `around`.
 * Neither writes the other's files, so no link that an agent has made can lead a write to the workspace.
 */
export function hostSandboxes(
  layout: Layout,
  conversation: string,
  around: string | null,
  readOnly: string[],
): Record<'workspace' | 'worktree', FileAccess> {
  const { folder, top, commonDir, write } = layout;
  const read = [...layout.read, ...layout.sources];
  if (!around)
    return { workspace: { write: [folder, ...write], read: [top, ...read], readOnly }, worktree: {} };
  return {
    // It may drop the state of a worktree of version 0.1, which is read-only for agents.
    workspace: {
      write,
      read: [top, around, ...read],
      readOnly: readOnly.filter((path) => path === join(commonDir, 'config')),
    },
    worktree: {
      write: [around],
      read: [...write, keptFolder(commonDir, conversation), ...read],
      readOnly,
      hidden: [join(commonDir, 'decklog')],
    },
  };
}

const FOLDER = Symbol('folder');

/** Only what exists can be protected, so a missing one is made: as a folder, or as a file with this text. */
interface Pin {
  path: string;
  made?: string | typeof FOLDER;
}

function ownFilesOf(gitDir: string, isApartFromFiles = false): Pin[] {
  const hooks = join(gitDir, 'hooks');
  // With a `commondir` of its own making, an agent would have git read settings and hooks from any folder.
  // This one names the folder itself, which git cannot bear if it keeps refs in a reftable.
  // It also makes git pass over `core.bare` and `core.worktree`, and take any folder for the repository's files.
  const commonDir = isApartFromFiles || existsSync(join(gitDir, 'reftable')) ? undefined : './\n';
  return [
    ...['config', 'config.worktree'].map((name) => ({ path: join(gitDir, name) })),
    { path: join(gitDir, 'commondir'), made: commonDir },
    { path: hooks, made: FOLDER },
    // A hook may be a link to a script of the project.
    ...entriesOf(hooks).flatMap((path) => (path.endsWith('.sample') ? [] : [{ path }])),
  ];
}

/** The next agent would be let into whatever it names. */
function alternatesOf(gitDir: string): Pin {
  return { path: join(gitDir, 'objects/info/alternates'), made: '' };
}

function namedBy(settings: GitSettings, top: string): Pin[] {
  // Husky's hooks, in `.husky/_`, run the scripts beside that folder.
  const hooks = settings.hookFolders(top).map((path) => (basename(path) === '_' ? dirname(path) : path));
  return [
    ...hooks.map((path): Pin => ({ path, made: FOLDER })),
    ...settings.includedFiles(top).map((path) => ({ path, made: '' })),
  ];
}

/** Its submodules, and the repositories near its top. To look everywhere would slow each start. */
async function repositoriesIn(folder: string, commonDir: string): Promise<string[]> {
  const [near, modules] = await Promise.all([
    listed(
      '\0',
      'find',
      folder,
      ...'-maxdepth 3 -name node_modules -prune -o -name .git -prune -print0'.split(' '),
    ),
    listed('\0', 'find', join(commonDir, 'modules'), ...'-type d -name objects -prune -print0'.split(' ')),
  ]);
  return [...near, ...modules.map(dirname).filter((path) => existsSync(join(path, 'HEAD')))];
}

/** Gives the physical paths of those that lie in the writable folders. */
async function pin(pins: Pin[], writable: string[]): Promise<string[]> {
  const pinned = new Set<string>();
  for (const { path: named, made } of pins) {
    const path = await physicalPath(named).catch(() => '/');
    if (!writable.some((folder) => folder !== path && isInside(folder, path))) continue;
    // What the host cannot make, an agent cannot either.
    if (made !== undefined && !existsSync(path)) await make(path, made).catch(() => undefined);
    if (existsSync(path)) pinned.add(path);
  }
  return [...pinned];
}

/** It belongs to the owner of the folder around it. */
async function make(path: string, made: string | typeof FOLDER): Promise<void> {
  if (!existsSync(dirname(path))) await make(dirname(path), FOLDER);
  await (made === FOLDER ? mkdir(path) : writeFile(path, made, { flag: 'wx' }));
  const { uid, gid } = await stat(dirname(path));
  await lchown(path, uid, gid);
}

function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

/** `find` fails at a folder that it cannot read, and has still listed the rest. */
function listed(ending: string, command: string, ...args: string[]): Promise<string[]> {
  const options = { env: { PATH: systemFirst(process.env.PATH) }, timeout: 10_000 };
  return new Promise((resolve) =>
    execFile(command, args, options, (error, stdout) =>
      resolve(error && command !== 'find' ? [] : stdout.split(ending).filter(Boolean)),
    ),
  );
}
