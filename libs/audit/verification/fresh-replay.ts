import Database from 'better-sqlite3';
import { EventLog, type Position } from '../../event-log/index.js';
import {
  Checkpoint,
  Logger,
  Projector,
  Sql,
  withReplayThrough,
  type ReadModelDatabase,
} from '../../event-sourcing/index.js';
import { tableDigests, type TableDigest } from './table-digests.js';

export interface Comparison {
  tables: number;
  /** A sentence for each table that differs. */
  differences: string[];
}

/** Builds the read models again, aside, as far as the live ones had got. The server goes on meanwhile. */
export async function compareWithFreshReplay(
  eventLog: EventLog,
  live: Projector,
  log: Logger,
  signal: AbortSignal,
): Promise<Comparison> {
  for (const { status } of live.projections) status.requireCaughtUp();
  const { position, digests: held } = await snapshotOf(live.database, signal);
  const fresh = await withReplayThrough({ end: position, eventLog, log, signal }, ({ database }) =>
    tableDigests(database, signal),
  );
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
    return {
      position: new Checkpoint(new Sql(reader)).position(),
      digests: await tableDigests(reader, signal),
    };
  } finally {
    reader.close();
  }
}
