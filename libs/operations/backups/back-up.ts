import { existsSync } from 'node:fs';
import { chmod, mkdir, open, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isInside, physicalPath } from '../../agent-host/index.js';
import { DecklogError } from '../../contracts/index.js';
import { copyLogFile, copyToFile, SqliteEventLog, type OnProgress } from '../../event-log/index.js';
import { DataFolder, type Settings } from '../../settings/index.js';
import { moveLog } from '../storage/migrate.js';
import { noteLog, openLogOf, requireSameStore } from '../storage/which-log.js';
import { copyInto, copyKeptFiles, fileFailure } from './kept-files.js';
import {
  digestOfFile,
  LOG_PATH,
  readVerifiedManifest,
  summaryOf,
  writeManifest,
  type BackupSummary,
  type Manifest,
} from './manifest.js';

/** It takes no lock and writes nothing to the log, so the server or host can go on running. */
export async function backUp({ data, eventStoreUrl }: Settings, backup: string): Promise<BackupSummary> {
  const folder = new DataFolder(data);
  requireSameStore(folder, eventStoreUrl);
  const hasLog = existsSync(folder.logNote) || existsSync(folder.log);
  if (!hasLog && !existsSync(folder.host))
    throw new DecklogError(
      'not_found',
      `No server or host has run in ${data}.`,
      'Name its folder with --data DIR.',
    );
  await makeEmptyFolder(backup, data).catch((error: unknown) => {
    throw fileFailure('The backup', error);
  });
  try {
    const at = new Date().toISOString();
    // The log comes first, so that no native history is behind what the log says of it.
    const events = hasLog ? await copyLog(folder, eventStoreUrl, join(backup, LOG_PATH)) : null;
    const paths = [...(hasLog ? [LOG_PATH] : []), ...(await copyKeptFiles(data, backup))];
    return summaryOf(await writeManifest(backup, paths, { at, events }));
  } catch (error) {
    for (const name of await readdir(backup)) await rm(join(backup, name), { recursive: true, force: true });
    throw fileFailure('The backup', error);
  }
}

async function makeEmptyFolder(backup: string, data: string): Promise<void> {
  if (isInside(await physicalPath(data), await physicalPath(backup)))
    throw new DecklogError(
      'invalid_input',
      `${backup} is inside the data folder.`,
      'Name a folder elsewhere.',
    );
  await mkdir(backup, { recursive: true });
  if ((await readdir(backup)).length > 0)
    throw new DecklogError('conflict', `${backup} is not empty.`, 'Name a new folder for each backup.');
  await chmod(backup, 0o700);
}

async function copyLog(folder: DataFolder, eventStoreUrl: string | undefined, file: string): Promise<number> {
  await mkdir(dirname(file));
  if (!eventStoreUrl) return copyLogFile(folder.log, file);
  const log = await openLogOf(folder, eventStoreUrl);
  return copyToFile(log, file).finally(() => log.close());
}

/** It replaces nothing, and can be run again if it is cut off. */
export async function restore(
  settings: Settings,
  backup: string,
  onProgress: OnProgress,
): Promise<BackupSummary> {
  const folder = new DataFolder(settings.data);
  try {
    const manifest = await readVerifiedManifest(backup);
    if (isInside(await physicalPath(backup), await physicalPath(folder.path)))
      throw new DecklogError(
        'invalid_input',
        'The data folder is inside the backup.',
        'Name another with --data DIR.',
      );
    const lock = folder.lock({ restoring: true });
    await fill(folder, settings.eventStoreUrl, backup, manifest, onProgress).finally(() => lock.release());
    return summaryOf(manifest);
  } catch (error) {
    throw fileFailure('The restore', error);
  }
}

async function fill(
  folder: DataFolder,
  eventStoreUrl: string | undefined,
  backup: string,
  manifest: Manifest,
  onProgress: OnProgress,
): Promise<void> {
  await requireRoom(folder, manifest);
  await writeFile(folder.restoring, '', { flush: true });
  const put = async (path: string, target = join(folder.path, path)): Promise<void> => {
    await copyInto(await open(join(backup, path)), `${target}.partial`);
    await rename(`${target}.partial`, target);
  };
  const goesToDatabase = eventStoreUrl !== undefined && LOG_PATH in manifest.files;
  if (goesToDatabase) {
    // SQLite writes beside a file that it opens, and the backup may be read-only.
    const scratch = `${folder.log}.restored`;
    await put(LOG_PATH, scratch);
    await moveLog(scratch, folder, eventStoreUrl, onProgress).finally(() => rm(scratch));
  }
  for (const path of Object.keys(manifest.files)) if (!goesToDatabase || path !== LOG_PATH) await put(path);
  await rm(folder.restoring);
  if (!goesToDatabase && LOG_PATH in manifest.files) {
    const log = new SqliteEventLog(folder.log);
    await noteLog(folder, log, undefined).finally(() => log.close());
  }
}

/** A file that is the same as the backup's is from an earlier try. */
async function requireRoom(folder: DataFolder, { files }: Manifest): Promise<void> {
  const taken = (what: string): DecklogError =>
    new DecklogError(
      'conflict',
      `The data folder ${folder.path} already has ${what}.`,
      'Restore to an empty folder, named with --data DIR.',
    );
  if (existsSync(folder.readModels) || existsSync(folder.spool)) throw taken('been used');
  for (const [path, digest] of Object.entries(files)) {
    const file = join(folder.path, path);
    if (existsSync(file) && (await digestOfFile(file)) !== digest) throw taken(`another ${path}`);
  }
}
