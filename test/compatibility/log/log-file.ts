import { join } from 'node:path';
import Database from 'better-sqlite3';
import type { ServerProcess } from '../../support/server-process.js';

export function logPathOf({ data }: ServerProcess): string {
  return join(data, 'store/log.db');
}

export function bytesOfLog(path: string): Buffer {
  return withLog(path, (database) => database.serialize());
}

export interface Row {
  stream: string;
  revision: number;
  type: string;
  data: string;
  at: string;
}

/** In the order of the log. Read from the table itself, so that it owes nothing to the code under test. */
export function eventsIn(path: string): Row[] {
  const whole = "SELECT position, stream, revision, type, data, metadata ->> 'at' AS at FROM events";
  const short = `SELECT own.position, stream, own.revision, type, substr(base.data, 1, data_kept) || own.data,
    substr(metadata ->> 'at', 1, at_kept) || at FROM short_events own JOIN events base ON base.position = own.base`;
  return withLog(path, (database) => {
    const all =
      database.pragma('user_version', { simple: true }) === 1 ? whole : `${whole} UNION ALL ${short}`;
    return database
      .prepare<[], Row>(`SELECT stream, revision, type, data, at FROM (${all}) ORDER BY position`)
      .all();
  });
}

function withLog<Result>(path: string, read: (database: Database.Database) => Result): Result {
  const database = new Database(path, { fileMustExist: true });
  try {
    return read(database);
  } finally {
    database.close();
  }
}
