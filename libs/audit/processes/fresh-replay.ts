import { setImmediate as nextTurn } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { digestOf } from '../../contracts/digest.js';
import { parsedJson } from '../../contracts/json-values.js';
import { EventLog, type Position } from '../../event-log/index.js';
import { Checkpoint, Logger, Projector, Sql, withReplayThrough } from '../../event-sourcing/index.js';

const ROWS_PER_TURN = 500;
const DIGEST_BITS = 256;
/** SQLite numbers such rows as they come, which depends on how the log was cut into batches. */
const ARRIVAL_ORDER = 'place';

interface TableDigest {
  rows: number;
  /** The sum of the rows' digests, which is the same in any order. */
  sum: bigint;
}

/** Builds the read models again, aside, as far as the live ones had got. The server goes on meanwhile. */
export async function compareWithFreshReplay(
  eventLog: EventLog,
  live: Projector,
  log: Logger,
  signal: AbortSignal,
): Promise<{ tables: number; differences: string[] }> {
  for (const { status } of live.projections) status.requireCaughtUp();
  const reader = new Database(live.database.name, { readonly: true });
  let position: Position, held: Map<string, TableDigest>;
  try {
    // One transaction sees every table as it stood at the checkpoint.
    const sql = new Sql(reader.exec('BEGIN'));
    position = new Checkpoint(sql).position();
    held = await tableDigests(sql, signal);
  } finally {
    reader.close();
  }
  const fresh = await withReplayThrough({ end: position, eventLog, log, signal }, ({ database }) =>
    tableDigests(new Sql(database), signal),
  );
  const differences = [...fresh].flatMap(([table, { rows, sum }]) => {
    const other = held.get(table);
    if (other?.rows === rows && other.sum === sum) return [];
    return [`The table ${table} differs: it has ${other?.rows ?? 0} rows, and a fresh replay gives ${rows}.`];
  });
  return { tables: fresh.size, differences };
}

/** Nothing else may use the connection meanwhile. */
async function tableDigests(sql: Sql, signal: AbortSignal): Promise<Map<string, TableDigest>> {
  const tables = sql.column<string>(
    `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'`,
  );
  const digests = new Map<string, TableDigest>();
  for (const table of tables) {
    const digest = { rows: 0, sum: 0n };
    for (const row of sql.iterate<object>(`SELECT * FROM "${table.replaceAll('"', '""')}"`)) {
      const cells = Object.entries(row).filter(([column]) => column !== ARRIVAL_ORDER);
      const rowDigest = BigInt(`0x${digestOf(cells.map(([, cell]) => meaningOf(cell)))}`);
      digest.sum = BigInt.asUintN(DIGEST_BITS, digest.sum + rowDigest);
      if (++digest.rows % ROWS_PER_TURN > 0) continue;
      await nextTurn();
      signal.throwIfAborted();
    }
    digests.set(table, digest);
  }
  return digests;
}

/** A state that has been through a snapshot can have its keys in another order than one that has not. */
function meaningOf(cell: unknown): unknown {
  return typeof cell === 'string' && cell.startsWith('{') ? (parsedJson(cell) ?? cell) : cell;
}
