import { setImmediate as nextTurn } from 'node:timers/promises';
import { digestOf } from '../../contracts/digest.js';
import type { ReadModelDatabase } from '../../event-sourcing/index.js';

const ROWS_PER_TURN = 500;
const DIGEST_BITS = 256;

/** SQLite numbers such rows as they come, which depends on how the log was cut into batches. */
const ARRIVAL_ORDER = 'place';

export interface TableDigest {
  rows: number;
  /** The sum of the rows' digests, which is the same in any order. */
  sum: bigint;
}

/** Nothing else may use the connection meanwhile. */
export async function tableDigests(
  database: ReadModelDatabase,
  signal: AbortSignal,
): Promise<Map<string, TableDigest>> {
  const tables = database
    .prepare<[], string>(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'`)
    .pluck()
    .all();
  const digests = new Map<string, TableDigest>();
  for (const table of tables) {
    const digest = { rows: 0, sum: 0n };
    const select = database.prepare<[], object>(`SELECT * FROM "${table.replaceAll('"', '""')}"`);
    for (const row of select.iterate()) {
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
  if (typeof cell !== 'string' || !cell.startsWith('{')) return cell;
  try {
    return JSON.parse(cell);
  } catch {
    return cell;
  }
}
