import { randomUUID } from 'node:crypto';
import Sqlite from 'better-sqlite3';
import { BEFORE_FIRST_EVENT, type EventLog, type StoredEvent } from '../event-log.js';
import { storageFailure } from '../sqlite/log-file.js';
import { SqliteEventLog } from '../sqlite/sqlite-event-log.js';
import { storedEventOf } from '../unreadable.js';
import { eventsBetween } from './events-between.js';

/** Makes an embedded log of what the source holds now, while others may append to it. Gives the number of events. */
export async function copyToFile(source: EventLog, file: string): Promise<number> {
  const copy = new SqliteEventLog(file);
  const lengths = new Map<string, number>();
  let events = 0;
  try {
    for await (const batch of eventsBetween(source, BEFORE_FIRST_EVENT, await source.head())) {
      const whole = batch.flatMap((event) => withGapFilled(event, lengths));
      // Appends from one turn of the event loop keep their order, and share a commit.
      await Promise.all(whole.map((event) => copy.append(event.stream, event.revision - 1, [event])));
      events += whole.length;
    }
    return events;
  } finally {
    await copy.close();
  }
}

/** A revision that was deleted, or that another program wrote, becomes an unreadable event. Its stream stops there in the copy too. */
function withGapFilled(event: StoredEvent, lengths: Map<string, number>): StoredEvent[] {
  const first = lengths.get(event.stream) ?? 0;
  lengths.set(event.stream, event.revision + 1);
  const fillers = Array.from({ length: event.revision - first }, (_, index) =>
    storedEventOf({ ...event, id: randomUUID(), type: 'missing', revision: first + index }, '', undefined),
  );
  return [...fillers, event];
}

/** The same for an embedded log. It copies the rows as they are, from one snapshot. */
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
