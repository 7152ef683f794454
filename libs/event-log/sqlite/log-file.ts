import { mkdirSync, statSync } from 'node:fs';
import pRetry from 'p-retry';
import { dirname } from 'node:path';
import Sqlite, { type Database, type Statement } from 'better-sqlite3';
import { DecklogError } from '../../contracts/index.js';
import { parsedJson } from '../../contracts/json-values.js';
import {
  BATCH_BYTES,
  BATCH_EVENTS,
  BEFORE_FIRST_EVENT,
  LogDiverged,
  LogUnavailable,
  NO_STREAM,
  RevisionConflict,
  type NewEvent,
  type Position,
  type StoredEvent,
} from '../event-log.js';
import { jsonOf } from '../serialised.js';
import { storedEventOf } from '../unreadable.js';

const SCHEMA_VERSION = 1;
/** Each commit rewrites the same few index pages, and a checkpoint copies them only once. */
export const CHECKPOINT_PAGES = 4000;

const DELETE_GUARD = `CREATE TRIGGER events_are_never_deleted BEFORE DELETE ON events
    BEGIN SELECT RAISE(ABORT, 'The event log is append-only.'); END;`;

const SCHEMA = `
  CREATE TABLE events (
    position INTEGER PRIMARY KEY,
    stream   TEXT NOT NULL,
    revision INTEGER NOT NULL,
    id       TEXT NOT NULL,
    type     TEXT NOT NULL,
    metadata TEXT NOT NULL,
    data     TEXT NOT NULL,
    UNIQUE (stream, revision)
  ) STRICT;
  CREATE TRIGGER events_are_never_updated BEFORE UPDATE ON events
    BEGIN SELECT RAISE(ABORT, 'The event log is append-only.'); END;
  ${DELETE_GUARD}
  PRAGMA user_version = ${SCHEMA_VERSION};
`;

/** Opens the file, and creates it if need be. */
export function openLogFile(file: string): Database {
  let database: Database | undefined;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    database = new Sqlite(file);
    prepare(database);
    return database;
  } catch (error) {
    database?.close();
    throw storageFailure(file, error);
  }
}

/** The guard is lifted inside the transaction, so no other connection and no crash finds the table without it. */
export function deleteStreams(database: Database, streams: string[]): void {
  const remove = (): void => {
    database.exec('DROP TRIGGER IF EXISTS events_are_never_deleted');
    database
      .prepare('DELETE FROM events WHERE stream IN (SELECT value FROM json_each(?))')
      .run(JSON.stringify(streams));
    database.exec(DELETE_GUARD);
  };
  database.transaction(remove).immediate();
  // Zeroing the freed pages would miss the copies that rows leave behind when they move between pages.
  database.exec('VACUUM');
}

/** The journal keeps earlier forms of pages. A reader, such as a backup, holds on to it, and is waited for. */
export function emptyJournal(database: Database): Promise<void> {
  const truncate = (): void => {
    const patience = database.pragma('busy_timeout', { simple: true }) as number;
    database.pragma('busy_timeout = 0');
    try {
      if (database.pragma('wal_checkpoint(TRUNCATE)', { simple: true }) !== 0)
        throw new DecklogError('busy', `Something else is still reading ${database.name}.`);
    } finally {
      database.pragma(`busy_timeout = ${patience}`);
    }
  };
  return pRetry(truncate, { minTimeout: 100, unref: true });
}

export function storageFailure(file: string, error: unknown): DecklogError {
  if (error instanceof DecklogError) return error;
  return new LogUnavailable(
    `The event log ${file} cannot be used: ${(error as Error).message}.`,
    'Check that its disk has free space and that Decklog may write there. Restore a damaged file from a backup.',
    error,
  );
}

function prepare(database: Database): void {
  // This comes first because choosing the journal mode already writes to the file.
  const version = schemaVersion(database);
  if (version > SCHEMA_VERSION)
    throw new DecklogError(
      'refused',
      `The event log ${database.name} has schema version ${version}, and this Decklog knows only ${SCHEMA_VERSION}.`,
      'Upgrade Decklog, or use another data folder.',
    );
  database.pragma('journal_mode = WAL');
  database.pragma('synchronous = FULL');
  // On macOS a plain sync leaves the commit in the drive's cache.
  database.pragma('fullfsync = ON');
  database.pragma(`wal_autocheckpoint = ${CHECKPOINT_PAGES}`);
  database
    .transaction(() => {
      if (schemaVersion(database) === 0) database.exec(SCHEMA);
    })
    .immediate();
}

function schemaVersion(database: Database): number {
  return database.pragma('user_version', { simple: true }) as number;
}

/** Tells if the files under an open connection were swapped or overwritten. SQLite would go on writing, and lose it all. */
export class FileWatch {
  private seen: { inodes: string; modifiedAt?: number };
  private wasReplaced = false;

  constructor(private readonly database: Database) {
    this.seen = this.look();
  }

  /** A commit may copy the journal into the file. */
  noteOwnWrite(): void {
    this.seen.modifiedAt = statSync(this.database.name, { throwIfNoEntry: false })?.mtimeMs;
  }

  isReplaced(): boolean {
    if (this.wasReplaced) return true;
    const [before, now] = [this.seen, this.look()];
    this.seen = now;
    // Another connection changes the file too, but leaves it sound.
    this.wasReplaced =
      now.inodes !== before.inodes || (now.modifiedAt !== before.modifiedAt && !this.isSound());
    return this.wasReplaced;
  }

  private look(): FileWatch['seen'] {
    const { name } = this.database;
    const [file, journal] = [name, `${name}-wal`].map((path) => statSync(path, { throwIfNoEntry: false }));
    return { inodes: [file?.ino, journal?.ino].join(), modifiedAt: file?.mtimeMs };
  }

  private isSound(): boolean {
    try {
      // This empties the cache, which still has the pages as they were.
      this.database.pragma('shrink_memory');
      return this.database.pragma('integrity_check(1)', { simple: true }) === 'ok';
    } catch {
      return false;
    }
  }
}

export interface Append {
  stream: string;
  expectedRevision: number;
  events: NewEvent[];
}

type Outcome = Position | RevisionConflict;

interface Commit {
  /** One for each append. */
  outcomes: Outcome[];
  written: StoredEvent[];
}

type Row = Omit<StoredEvent, 'data' | 'metadata'> & { data: string; metadata: string };

/** The log's SQL. Every method is synchronous, so no statement is open while a caller waits. */
export class EventTable {
  private readonly sql;
  private readonly transaction;
  /** The newest event that was stored or followed. Ids are random, so a table that has it has all before it too. */
  private newest?: Pick<StoredEvent, 'id' | 'position'>;

  constructor(database: Database) {
    const value = <Value>(sql: string): Statement<unknown[], Value> =>
      database.prepare<unknown[], Value>(sql).pluck();
    const rows = (where: string): Statement<unknown[], Row> =>
      database.prepare<unknown[], Row>(`SELECT * FROM events WHERE ${where}`);
    this.sql = {
      insert: database.prepare(
        'INSERT INTO events (stream, revision, id, type, metadata, data) VALUES (?, ?, ?, ?, CAST(? AS TEXT), CAST(? AS TEXT))',
      ),
      lastRevision: value<number | null>('SELECT max(revision) FROM events WHERE stream = ?'),
      positionOf: value<Position>('SELECT position FROM events WHERE stream = ? AND revision = ? AND id = ?'),
      head: value<Position | null>('SELECT max(position) FROM events'),
      headBeyond: value<Position>(
        'SELECT (SELECT max(position) FROM events) FROM events WHERE position = ? AND id = ?',
      ),
      forwards: rows('stream = ? AND revision >= ? ORDER BY revision'),
      backwards: rows('stream = ? AND revision <= ? ORDER BY revision DESC'),
      after: rows('position > ? ORDER BY position'),
    };
    this.transaction = database.transaction((appends: Append[]): Commit => {
      this.head();
      const written: StoredEvent[] = [];
      return { outcomes: appends.map((one) => this.append(one, written)), written };
    });
  }

  /** One transaction and one flush. A conflict writes nothing, so it needs no rollback. */
  commit(appends: Append[]): Commit {
    const commit = this.transaction.immediate(appends);
    this.see(commit.written);
    return commit;
  }

  batchOfStream(stream: string, from: number, backwards: boolean, limit: number): StoredEvent[] {
    this.head();
    const rows = this.sql[backwards ? 'backwards' : 'forwards'].iterate(stream, from);
    return takeBatch(rows, Math.min(limit, BATCH_EVENTS));
  }

  batchAfter(position: Position): StoredEvent[] {
    const isCaughtUp = this.head() <= position;
    return isCaughtUp ? [] : this.see(takeBatch(this.sql.after.iterate(position), BATCH_EVENTS));
  }

  /** The same query shows that the table is no older copy, which is why every other method asks too. */
  head(): Position {
    if (!this.newest) return this.sql.head.get() ?? BEFORE_FIRST_EVENT;
    const head = this.sql.headBeyond.get(this.newest.position, this.newest.id);
    if (head === undefined) throw new LogDiverged();
    return head;
  }

  private see(events: StoredEvent[]): StoredEvent[] {
    const last = events.at(-1);
    if (last && last.position > (this.newest?.position ?? 0)) this.newest = last;
    return events;
  }

  private append(append: Append, written: StoredEvent[]): Outcome {
    const { stream, expectedRevision, events } = append;
    let revision = this.sql.lastRevision.get(stream) ?? NO_STREAM;
    if (revision !== expectedRevision) return this.repeat(append);
    let position = BEFORE_FIRST_EVENT;
    for (const { id, type, metadata, data } of events) {
      revision += 1;
      const row = this.sql.insert.run(stream, revision, id, type, jsonOf(metadata), jsonOf(data));
      position = Number(row.lastInsertRowid);
      written.push({ id, type, data, metadata, stream, revision, position });
    }
    return position;
  }

  /** EventStoreDB's rule: it is a repeat if each id is already where this append would put it. */
  private repeat({ stream, expectedRevision, events }: Append): Outcome {
    const found = events.map(({ id }, index) =>
      this.sql.positionOf.get(stream, expectedRevision + 1 + index, id),
    );
    return found.includes(undefined)
      ? new RevisionConflict(stream, expectedRevision)
      : (found.at(-1) as Position);
  }
}

function takeBatch(rows: Iterable<Row>, limit: number): StoredEvent[] {
  const batch: StoredEvent[] = [];
  let bytes = 0;
  for (const row of rows) {
    batch.push(storedEventOf(row, row.data, parsedJson(row.metadata)));
    bytes += Buffer.byteLength(row.data) + Buffer.byteLength(row.metadata);
    if (batch.length >= limit || bytes >= BATCH_BYTES) break;
  }
  return batch;
}
