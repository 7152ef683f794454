import { once } from 'node:events';
import { mkdirSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import pRetry from 'p-retry';
import { dirname } from 'node:path';
import Sqlite, { type Database } from 'better-sqlite3';
import { DecklogError } from '../../contracts/index.js';
import { LogUnavailable } from '../event-log.js';
import { SHORT_EVENTS } from './short-events.js';

const SCHEMA_VERSION = 2;
/** Each commit rewrites the same few index pages, and a checkpoint copies them only once. */
export const CHECKPOINT_PAGES = 4000;

const DELETE_GUARD = `CREATE TRIGGER events_are_never_deleted BEFORE DELETE ON events
    BEGIN SELECT RAISE(ABORT, 'The event log is append-only.'); END;`;

const EVENTS = `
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
}

const REWRITE = `const { driver, file } = require('node:worker_threads').workerData;
  new (require(driver))(file, { fileMustExist: true })
    .exec('PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; VACUUM; PRAGMA wal_checkpoint').close()`;

/**
 * Zeroing the freed pages would miss the copies that rows leave behind when they move between pages. This takes as
 * long as the file is large, so it has a thread of its own. Meanwhile the file can be read, but not written.
 */
export async function rewriteFile(file: string): Promise<void> {
  const driver = createRequire(import.meta.url).resolve('better-sqlite3');
  await once(new Worker(REWRITE, { eval: true, workerData: { driver, file } }), 'exit').catch(
    (error: unknown) => {
      throw storageFailure(file, error);
    },
  );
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
      const lacking = [EVENTS, SHORT_EVENTS].slice(schemaVersion(database));
      if (lacking.length > 0) database.exec(`${lacking.join('')} PRAGMA user_version = ${SCHEMA_VERSION}`);
    })
    .immediate();
}

/** It may be of an earlier release, and is not changed. */
export function countEvents(database: Database): number {
  const tables = ['events', 'short_events'].slice(0, schemaVersion(database));
  const counts = tables.map((table) => `(SELECT count(*) FROM ${table})`);
  return database
    .prepare(`SELECT ${counts.join(' + ')}`)
    .pluck()
    .get() as number;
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
