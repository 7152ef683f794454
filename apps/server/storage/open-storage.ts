import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Logger } from 'pino';
import { actorSchema, storedBytesSchema } from '../../../libs/access/index.js';
import { attentionSchema } from '../../../libs/attention/index.js';
import { auditSchema } from '../../../libs/audit/index.js';
import { conversationSchema } from '../../../libs/conversations/index.js';
import { LogDiverged, type EventLog } from '../../../libs/event-log/index.js';
import {
  deleteReadModels,
  moveReadModels,
  openReadModels,
  type ReadModelDatabase,
} from '../../../libs/event-sourcing/index.js';
import { executionSchema } from '../../../libs/executions/index.js';
import { fleetSchema } from '../../../libs/fleet/index.js';
import { searchSchema } from '../../../libs/search/index.js';
import { taskSchema } from '../../../libs/tasks/index.js';
import { usageSchema } from '../../../libs/usage/index.js';
import { DataFolder } from '../startup/data-folder.js';
import type { Settings } from '../startup/settings.js';
import { openLogOf } from './which-log.js';

export const SCHEMAS = [
  auditSchema,
  fleetSchema,
  actorSchema,
  storedBytesSchema,
  conversationSchema,
  executionSchema,
  taskSchema,
  attentionSchema,
  usageSchema,
  searchSchema,
];

export interface Storage {
  folder: DataFolder;
  eventLog: EventLog;
  readModels: ReadModelDatabase;
  close(): Promise<void>;
}

export async function openStorage(
  { data, eventStoreUrl }: Settings,
  log: Logger,
  { rebuild = false } = {},
): Promise<Storage> {
  const folder = new DataFolder(data);
  const lock = folder.lock();
  const eventLog = await openLogOf(folder, eventStoreUrl);
  const onDamage = (): void => log.error('The read models are damaged, and are being rebuilt');
  const open = (): Promise<ReadModelDatabase> =>
    openReadModels(folder.readModels, eventLog, SCHEMAS, { rebuild, onDamage });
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
  return {
    folder,
    eventLog,
    readModels,
    async close() {
      await eventLog.close();
      readModels.close();
      lock.release();
    },
  };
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
