import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { someLines } from './rival-log.js';

/** The floor: a row for each line, one unique index and a sync for each commit, with no server in front. */
export function bareSqliteRowsPerSecond(rowsPerCommit: number, seconds: number): number {
  const folder = mkdtempSync(join(tmpdir(), 'decklog-sqlite-'));
  const database = new Sqlite(join(folder, 'floor.db'));
  database.pragma('journal_mode = WAL');
  database.pragma('synchronous = FULL');
  database.exec('CREATE TABLE events (stream TEXT, revision INTEGER, data TEXT, UNIQUE (stream, revision))');
  const insert = database.prepare("INSERT INTO events VALUES ('stream', ?, ?)");
  let rows = 0;
  const commit = database.transaction((lines: string[]) => {
    for (const message of lines) insert.run(rows++, JSON.stringify({ message }));
  });
  for (const end = performance.now() + seconds * 1000; performance.now() < end;)
    commit(someLines(rowsPerCommit));
  database.close();
  rmSync(folder, { recursive: true });
  return rows / seconds;
}
