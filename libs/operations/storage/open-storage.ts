import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { LogDiverged } from '../../event-log/index.js';
import {
  deleteReadModels,
  Logger,
  moveReadModels,
  openReadModels,
  Projector,
  WatchedLog,
  type ReadModelDatabase,
} from '../../event-sourcing/index.js';
import { createLogger, DataFolder, type Settings } from '../../settings/index.js';
import { openLogOf } from './which-log.js';

export interface Storage {
  folder: DataFolder;
  eventLog: WatchedLog;
  /** It has caught up with the log. */
  projector: Projector;
  close(): Promise<void>;
}

export async function openStorage(
  { data, eventStoreUrl }: Settings,
  log: Logger,
  { rebuild = false } = {},
): Promise<Storage> {
  const folder = new DataFolder(data);
  const lock = folder.lock();
  const eventLog = new WatchedLog(await openLogOf(folder, eventStoreUrl));
  const onDamage = (): void => log.error('The read models are damaged, and are being rebuilt');
  const open = (): Promise<ReadModelDatabase> =>
    openReadModels(folder.readModels, eventLog, { rebuild, onDamage });
  const readModels = await open().catch((error: unknown) => {
    // Deleting the note is how an operator leaves a history behind on purpose.
    if (!(error instanceof LogDiverged) || existsSync(folder.logNote)) throw error;
    log.warn(
      { folder: setReadModelsAside(folder) },
      'The read models are of another log, and were set aside',
    );
    return open();
  });
  if (rebuild) deleteReadModels(folder.searchIndex);
  const projector = new Projector(eventLog, readModels, log);
  eventLog.stopped = projector.stopped;
  await projector.start();
  return {
    folder,
    eventLog,
    projector,
    async close() {
      await projector.stop();
      await eventLog.close();
      readModels.close();
      lock.release();
    },
  };
}

/** Runs the projections alone over the whole log. With no process and no host, it can cause no effect. */
export async function rebuildReadModels(settings: Settings): Promise<void> {
  await (await openStorage(settings, createLogger(settings.logLevel), { rebuild: true })).close();
}

/** Gives the new folder that holds them. */
export function setReadModelsAside({ readModels, searchIndex }: DataFolder, report?: object): string {
  const aside = join(dirname(readModels), `lost-${new Date().toISOString().replaceAll(':', '-')}`);
  mkdirSync(aside);
  if (report)
    writeFileSync(join(aside, 'report.json'), `${JSON.stringify(report, null, 2)}\n`, { flush: true });
  deleteReadModels(searchIndex);
  moveReadModels(readModels, join(aside, basename(readModels)));
  return aside;
}
