import { existsSync } from 'node:fs';
import { chmod, mkdir, readdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isInside, physicalPath } from '../../agent-host/index.js';
import { DecklogError } from '../../contracts/index.js';
import { copyLogFile, copyToFile } from '../../event-log/index.js';
import { DataFolder, type Settings } from '../../settings/index.js';
import { openLogOf, requireSameStore } from '../storage/which-log.js';
import { copyKeptFiles, fileFailure } from './kept-files.js';
import { LOG_PATH, summaryOf, writeManifest, type BackupSummary } from './manifest.js';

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
