import { createReadStream, existsSync } from 'node:fs';
import { open, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Type, type Static } from '@sinclair/typebox';
import { isInside } from '../../agent-host/index.js';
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
