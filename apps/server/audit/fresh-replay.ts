import Database from 'better-sqlite3';
import type { Logger } from 'pino';
import { tableDigests, type TableDigest } from '../../../libs/audit/index.js';
import type { EventLog, Position } from '../../../libs/event-log/index.js';
import { Checkpoint, createReadModels, type ReadModelDatabase } from '../../../libs/event-sourcing/index.js';
import { SCHEMAS } from '../storage/open-storage.js';
import { ReadModels } from '../storage/read-models.js';

/** SQLite's name for a private file that is deleted when it is closed, or its process dies. */
const TEMPORARY_FILE = '';

export interface Comparison {
  tables: number;
  /** A sentence for each table that differs. */
  differences: string[];
}

/** Builds the read models again, aside, as far as the live ones had got. The server goes on meanwhile. */
export async function compareWithFreshReplay(
  eventLog: EventLog,
  live: ReadModelDatabase,
  log: Logger,
  signal: AbortSignal,
): Promise<Comparison> {
  const { position, digests: held } = await snapshotOf(live, signal);
  const fresh = await replayedThrough(position, eventLog, log, signal);
  const differences = [...fresh].flatMap(([table, { rows, sum }]) => {
    const other = held.get(table);
    if (other?.rows === rows && other.sum === sum) return [];
    return [`The table ${table} differs: it has ${other?.rows ?? 0} rows, and a fresh replay gives ${rows}.`];
  });
  return { tables: fresh.size, differences };
}

async function snapshotOf(
  live: ReadModelDatabase,
  signal: AbortSignal,
): Promise<{ position: Position; digests: Map<string, TableDigest> }> {
  const reader = new Database(live.name, { readonly: true });
  try {
    // One transaction sees every table as it stood at the checkpoint.
    reader.exec('BEGIN');
    return { position: new Checkpoint(reader).position(), digests: await tableDigests(reader, signal) };
  } finally {
    reader.close();
  }
}

async function replayedThrough(
  end: Position,
  eventLog: EventLog,
  log: Logger,
  signal: AbortSignal,
): Promise<Map<string, TableDigest>> {
  const database = createReadModels(TEMPORARY_FILE, SCHEMAS);
  try {
    const readModels = new ReadModels(logThrough(end, eventLog, signal), database, log);
    await readModels.onModuleInit();
    await readModels.onApplicationShutdown();
    return await tableDigests(database, signal);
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
