import type { Logger } from 'pino';
import type { EventLog, Position } from '../../../libs/event-log/index.js';
import { createReadModels, type ReadModelDatabase } from '../../../libs/event-sourcing/index.js';
import { SCHEMAS } from './open-storage.js';
import { ReadModels } from './read-models.js';

/** SQLite's name for a private file that is deleted when it is closed, or its process dies. */
const TEMPORARY_FILE = '';

/** Builds read models as far as a position, in a file of their own that lasts until `use` is done. */
export async function withReplayThrough<Result>(
  end: Position,
  eventLog: EventLog,
  log: Logger,
  signal: AbortSignal,
  use: (replayed: ReadModelDatabase) => Promise<Result>,
): Promise<Result> {
  const database = createReadModels(TEMPORARY_FILE, SCHEMAS);
  try {
    const readModels = new ReadModels(logThrough(end, eventLog, signal), database, log);
    await readModels.onModuleInit();
    await readModels.onApplicationShutdown();
    return await use(database);
  } finally {
    database.close();
  }
}

/** The log as it stood at a position, for reading only. */
function logThrough(end: Position, log: EventLog, cancelled: AbortSignal): EventLog {
  return {
    read: (stream, options) => log.read(stream, options),
    head: () => Promise.resolve(end),
    async *follow(after, signal) {
      for await (const batch of log.follow(after, AbortSignal.any([signal, cancelled]))) {
        yield batch.filter(({ position }) => position <= end);
        if (batch.some(({ position }) => position >= end)) return;
      }
      cancelled.throwIfAborted();
    },
    append: () => Promise.reject(new Error('A replay must not write to the log.')),
    close: () => Promise.resolve(),
  };
}
