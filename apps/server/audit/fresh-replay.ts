import Database from 'better-sqlite3';
import type { Logger } from 'pino';
import { tableDigests, type TableDigest } from '../../../libs/audit/index.js';
import type { EventLog, Position } from '../../../libs/event-log/index.js';
import { Checkpoint, type ReadModelDatabase } from '../../../libs/event-sourcing/index.js';
import { withReplayThrough } from '../storage/replay-aside.js';

/** Its totals are saved only now and then, so they depend on when the server was restarted. */
const APPROXIMATE_TABLE = 'stored_bytes';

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
  const fresh = await withReplayThrough({ end: position, eventLog, log, signal }, (replayed) =>
    tableDigests(replayed, signal),
  );
  fresh.delete(APPROXIMATE_TABLE);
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
