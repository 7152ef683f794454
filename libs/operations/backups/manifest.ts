import { constants, createReadStream, createWriteStream, existsSync } from 'node:fs';
import { mkdir, open, readdir, readFile, realpath, writeFile, type FileHandle } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { Type, type Static } from '@sinclair/typebox';
import { hasCode, isInside } from '../../agent-host/index.js';
import { sha256Of } from '../../contracts/digest.js';
import { closed, DecklogError, integer, nullable, Time } from '../../contracts/index.js';
import { requireValid } from '../../contracts/validation.js';

const MANIFEST = 'backup.json';
const FORMAT = 1;
const ANOTHER = 'Use another backup.';

/** A backup is laid out as a data folder is. */
export const LOG_PATH = 'store/log.db';

/** It is written last, so a backup that has one is whole. */
const Manifest = closed({
  format: Type.Literal(FORMAT),
  at: Time,
  /** Null for a host's folder, which has no log. */
  events: nullable(integer(0)),
  /** The SHA-256 of each, by its path. */
  files: Type.Record(Type.String(), Type.String()),
});
export type Manifest = Static<typeof Manifest>;

export interface BackupSummary {
  at: string;
  events: number | null;
  /** The files at the top: the admin token, the audit key and the settings. */
  keys: string[];
  nativeSessions: number;
}

export function summaryOf({ at, events, files }: Manifest): BackupSummary {
  const paths = Object.keys(files);
  const sessions = new Set(
    paths.flatMap((path) => /^host\/sessions\/([^/]+)\/history\//.exec(path)?.[1] ?? []),
  );
  return { at, events, keys: paths.filter((path) => !path.includes('/')), nativeSessions: sessions.size };
}

export async function writeManifest(
  backup: string,
  paths: string[],
  heading: Pick<Manifest, 'at' | 'events'>,
): Promise<Manifest> {
  const manifest: Manifest = { format: FORMAT, ...heading, files: {} };
  for (const path of paths) {
    const file = await open(join(backup, path), 'r+');
    await file.sync().finally(() => file.close());
    manifest.files[path] = await digestOfFile(join(backup, path));
  }
  await writeFile(join(backup, MANIFEST), `${JSON.stringify(manifest, null, 2)}\n`, { flush: true });
  return manifest;
}

/** Refuses a backup in which any file is missing or changed. */
export async function readVerifiedManifest(backup: string): Promise<Manifest> {
  const manifest = await readManifest(backup);
  for (const [path, digest] of Object.entries(manifest.files)) {
    const file = join(backup, path);
    if (!isInside(backup, file))
      throw new DecklogError('invalid_input', `The backup names a file outside itself: ${path}`, ANOTHER);
    if (!existsSync(file) || (await digestOfFile(file)) !== digest)
      throw new DecklogError(
        'invalid_input',
        `The backup is damaged: ${path} is missing or changed.`,
        ANOTHER,
      );
  }
  return manifest;
}

export function digestOfFile(file: string): Promise<string> {
  return sha256Of(createReadStream(file));
}

async function readManifest(backup: string): Promise<Manifest> {
  const file = join(backup, MANIFEST);
  if (!existsSync(file)) {
    const remedy = 'Name a folder that "decklog backup" has finished.';
    throw new DecklogError('not_found', `${backup} is not a whole backup: it has no ${MANIFEST}.`, remedy);
  }
  try {
    return requireValid(Manifest, JSON.parse((await readFile(file, 'utf8')).trim()), 'manifest');
  } catch (cause) {
    const remedy = 'If a newer Decklog made it, upgrade this one.';
    throw new DecklogError('invalid_input', `${file} cannot be read: ${(cause as Error).message}`, remedy);
  }
}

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
