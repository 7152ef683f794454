import { constants, createWriteStream, existsSync } from 'node:fs';
import { mkdir, open, readdir, realpath, type FileHandle } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { hasCode } from '../../agent-host/index.js';
import { DecklogError } from '../../contracts/index.js';

/** These may be links that an admin made. */
const OWN_FILES = ['admin-token', 'audit-key.pem', 'decklog.yaml', 'host/host-id'];
/** A run's own folders are new each time. */
const RUN_FOLDERS = /^host\/sessions\/[^/]+\/runs$/;

/**
 * Copies what a data folder holds that the log does not, and gives the paths. The notes of process trees are left out: with
 * them, a server restored on the same machine would end the agents of the original.
 */
export async function copyKeptFiles(dataFolder: string, backup: string): Promise<string[]> {
  const data = await realpath(dataFolder);
  const copied = OWN_FILES.filter((path) => existsSync(join(data, path)));
  for (const path of copied) await copyInto(await open(join(data, path)), join(backup, path));
  for (const folder of ['host/sessions', 'host/worktrees'].filter((path) => existsSync(join(data, path)))) {
    const root = await realpath(join(data, folder));
    for await (const path of plainFilesIn(data, folder)) {
      const file = await openPlainFile(join(root, path.slice(folder.length)));
      if (!file) continue;
      await copyInto(file, join(backup, path));
      copied.push(path);
    }
  }
  return copied;
}

export async function copyInto(source: FileHandle, target: string): Promise<void> {
  // An agent that runs as another user must be able to pass through to its own folder.
  await mkdir(dirname(target), { recursive: true, mode: 0o711 });
  await pipeline(source.createReadStream(), createWriteStream(target, { mode: 0o600, flush: true }));
}

async function* plainFilesIn(data: string, folder: string): AsyncGenerator<string> {
  const entries = await readdir(join(data, folder), { withFileTypes: true }).catch(unlessGone);
  for (const entry of entries ?? []) {
    const path = `${folder}/${entry.name}`;
    if (entry.isFile()) yield path;
    else if (entry.isDirectory() && !RUN_FOLDERS.test(path)) yield* plainFilesIn(data, path);
  }
}

/** A running agent can swap any of these for a link or a pipe, or delete it. */
async function openPlainFile(path: string): Promise<FileHandle | undefined> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(
    unlessGone,
  );
  if (file && (await file.stat()).isFile() && (await realpath(path).catch(unlessGone)) === path) return file;
  await file?.close();
  return undefined;
}

function unlessGone(error: unknown): undefined {
  if (hasCode(error, 'ENOENT', 'ENOTDIR', 'ELOOP')) return undefined;
  throw error;
}

/** Turns a full disk or a closed folder into a message, and passes any other error on. */
export function fileFailure(doing: string, error: unknown): unknown {
  if (!(error instanceof Error && 'syscall' in error)) return error;
  const remedy = 'Check the paths, the free space, and that this account may use both folders.';
  return new DecklogError('refused', `${doing} failed: ${error.message}`, remedy, { cause: error });
}
