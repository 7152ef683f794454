import Sqlite from 'better-sqlite3';
import { BEFORE_FIRST_EVENT, type EventLog } from '../event-log.js';
import { storageFailure } from '../sqlite/log-file.js';
import { SqliteEventLog } from '../sqlite/sqlite-event-log.js';
import { requireReadable } from '../unreadable.js';
import { eventsBetween } from './events-between.js';

/** Makes an embedded log of what the source holds now, while others may append to it. Gives the number of events. */
export async function copyToFile(source: EventLog, file: string): Promise<number> {
  const copy = new SqliteEventLog(file);
  let events = 0;
  try {
    for await (const batch of eventsBetween(source, BEFORE_FIRST_EVENT, await source.head())) {
      // Appends from one turn of the event loop keep their order, and share a commit.
      await Promise.all(
        batch.map(requireReadable).map((event) => copy.append(event.stream, event.revision - 1, [event])),
      );
      events += batch.length;
    }
    return events;
  } finally {
    await copy.close();
  }
}

/** The same for an embedded log. It copies the rows as they are, from one snapshot, and so also one that cannot be parsed. */
export function copyLogFile(source: string, file: string): number {
  try {
    read(source, (log) => log.prepare('VACUUM INTO ?').run(file));
    return read(file, (copy) => copy.prepare<[], number>('SELECT count(*) FROM events').pluck().get() ?? 0);
  } catch (error) {
    throw storageFailure(`${source}, or its copy ${file},`, error);
  }
}

function read<Result>(file: string, query: (database: Sqlite.Database) => Result): Result {
  const database = new Sqlite(file, { readonly: true });
  try {
    return query(database);
  } finally {
    database.close();
  }
}
