import { execFile } from 'node:child_process';
import { chmod, lstat, mkdir, mkdtemp, readdir, realpath, rm, symlink } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { DecklogError } from '../../contracts/index.js';
import { isInside } from '../paths.js';
import type { ToolFinder } from './system-tools.js';

const run = promisify(execFile);
/** Programs such as Chromium, `ssh-agent` and `gpg` make sockets below these, and a socket's path has about 100 bytes. */
const SHORT_NAMES = { HOME: 'home', TMPDIR: 'tmp' };
/** Others may pass through such a folder to a name that they know, and cannot list it. */
const PASSAGE_MODE = 0o711;

/** Second names for a program's own folders. Their content stays in the data folder, and is hidden with it. */
export interface ShortPaths {
  folder: string;
  env: Record<string, string>;
  links: { own: string; short: string }[];
}

export async function makeShortPaths(env: Record<string, string>, ownFolders: string[]): Promise<ShortPaths> {
  // Not the host's own TMPDIR, which on macOS takes half of the room.
  const paths: ShortPaths = { folder: await mkdtemp('/tmp/decklog-'), env: {}, links: [] };
  await chmod(paths.folder, PASSAGE_MODE);
  for (const [variable, name] of Object.entries(SHORT_NAMES)) {
    const own = ownFolders.find((folder) => folder === env[variable]);
    if (!own) continue;
    const short = (paths.env[variable] = join(paths.folder, name));
    await symlink(own, short);
    paths.links.push({ own, short });
  }
  return paths;
}

export async function removeShortPaths(folder: string | null | undefined): Promise<void> {
  if (folder) await rm(folder, { recursive: true, force: true }).catch(() => undefined);
}

export interface Account {
  uid: number;
  gid: number;
}

export async function findAccount(runAs: string, tool: ToolFinder): Promise<Account> {
  const refuse = (problem: string, remedy: string): DecklogError =>
    new DecklogError('invalid_input', `Agents cannot run as "${runAs}": ${problem}`, remedy);
  if (process.getuid?.() !== 0)
    throw refuse(
      'only root can switch accounts',
      'Start Decklog as root, or remove runAs from decklog.yaml.',
    );
  const ask = async (flag: string): Promise<number> =>
    Number((await run(tool('id'), [flag, '--', runAs])).stdout);
  const [uid, gid] = await Promise.all([ask('-u'), ask('-g')]).catch(() => {
    throw refuse('there is no such account', 'Create it with useradd, or correct runAs in decklog.yaml.');
  });
  if (uid === 0) throw refuse('that account is root', 'Name an unprivileged account in runAs.');
  return { uid, gid };
}

export async function handOver(folders: string[], { uid, gid }: Account, tool: ToolFinder): Promise<void> {
  if (folders.length > 0) await run(tool('chown'), ['-hR', `${uid}:${gid}`, '--', ...folders]);
}

/** A folder that an agent must not see, and the folders inside it that it must. All paths are physical. */
export interface Cover {
  folder: string;
  kept: string[];
}

export async function planCovers(hidden: string[], ownFolders: string[]): Promise<Cover[]> {
  // One that is missing is made, or what is saved there later would show. One that cannot be made holds nothing.
  const made = await Promise.allSettled(hidden.map(ensureFolder));
  const folders = made.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  // An agent can swap a folder inside its own for a symlink, so only the outermost are followed.
  const own = await Promise.all(outermost(ownFolders.map((folder) => resolve(folder))).map(ensureFolder));
  return outermost(folders).map((folder) => ({
    folder,
    kept: own.filter((path) => path !== folder && isInside(folder, path)),
  }));
}

/** Without a mount namespace, file modes do the hiding: all is closed but the way to the kept folders. */
export async function closeAllButPassages({ folder, kept }: Cover): Promise<void> {
  if (kept.length === 0) await close(folder);
  for (const own of kept) {
    for (let passage = dirname(own); isInside(folder, passage); passage = dirname(passage)) {
      for (const name of await readdir(passage)) await close(join(passage, name));
      await chmod(passage, PASSAGE_MODE);
    }
  }
}

async function close(path: string): Promise<void> {
  const stats = await lstat(path).catch(() => null);
  if (!stats || stats.isSymbolicLink()) return;
  const isPassage = stats.isDirectory() && (stats.mode & 0o777) === PASSAGE_MODE;
  if (!isPassage && stats.mode & 0o077) await chmod(path, stats.mode & 0o700);
}

async function ensureFolder(path: string): Promise<string> {
  await mkdir(path, { recursive: true, mode: 0o700 });
  return realpath(path);
}

function outermost(paths: string[]): string[] {
  return [...new Set(paths)].filter(
    (path) => !paths.some((other) => other !== path && isInside(other, path)),
  );
}
