import { existsSync } from 'node:fs';
import { DecklogError } from '../../contracts/index.js';
import {
  connectEventStore,
  copyToEventStore,
  SqliteEventLog,
  type Copied,
  type OnProgress,
} from '../../event-log/index.js';
import { DataFolder, type Settings } from '../../settings/index.js';
import { noteLog } from './which-log.js';

export async function migrate({ data, eventStoreUrl }: Settings, onProgress: OnProgress): Promise<Copied> {
  if (!eventStoreUrl) {
    const remedy = 'Set DECKLOG_EVENTSTORE_URL to an empty database.';
    throw new DecklogError('invalid_input', 'There is no EventStoreDB to migrate to.', remedy);
  }
  const folder = new DataFolder(data);
  if (!existsSync(folder.log))
    throw new DecklogError(
      'not_found',
      `There is no embedded log in ${data}.`,
      'Name its folder with --data DIR.',
    );
  const lock = folder.lock();
  try {
    return await moveLog(folder.log, folder, eventStoreUrl, onProgress);
  } finally {
    lock.release();
  }
}

/** The folder belongs to the database only once the copy is whole. */
export async function moveLog(
  file: string,
  folder: DataFolder,
  eventStoreUrl: string,
  onProgress: OnProgress,
): Promise<Copied> {
  const target = await connectEventStore(eventStoreUrl);
  const source = new SqliteEventLog(file);
  try {
    const copied = await copyToEventStore(source, target, onProgress);
    await noteLog(folder, target, eventStoreUrl);
    return copied;
  } finally {
    await Promise.all([source.close(), target.close()]);
  }
}
