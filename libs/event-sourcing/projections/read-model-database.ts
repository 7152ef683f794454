import { existsSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import Database from 'better-sqlite3';
import { digestOf } from '../../contracts/digest.js';
import {
  BEFORE_FIRST_EVENT,
  CHECKPOINT_PAGES,
  LOG_FORMAT,
  LogDiverged,
  type EventLog,
} from '../../event-log/index.js';
import { Checkpoint } from './checkpoint.js';
import type { ProjectionOptions } from './projection.js';
import {
  isDamage,
  isSound,
  readModelFailure,
  ReadModelsDamaged,
  Sql,
  type ReadModelDatabase,
} from './sql.js';

/** Checking a larger file would hold up the start. Its damage is found by the query that meets it. */
const MAX_BYTES_CHECKED_AT_START = 64 * 1024 * 1024;
const DAMAGE_MARK = '-damaged';
const SUFFIXES = ['', '-wal', '-shm', DAMAGE_MARK];
const OWN_TABLES = `
  CREATE TABLE checkpoint (
    only INTEGER PRIMARY KEY, position INTEGER NOT NULL, stream TEXT NOT NULL, revision INTEGER NOT NULL, hash TEXT NOT NULL
  );
  CREATE TABLE projections (name TEXT PRIMARY KEY, version INTEGER NOT NULL, tables TEXT NOT NULL, position INTEGER);
  CREATE TABLE snapshots (stream TEXT PRIMARY KEY, pending INTEGER NOT NULL, folded TEXT NOT NULL);
  CREATE INDEX snapshots_with_pending_work ON snapshots (stream) WHERE pending;
  CREATE TABLE stopped_streams (stream TEXT PRIMARY KEY, revision INTEGER NOT NULL, problem TEXT NOT NULL)`;
/** With the format in it, no server starts from a checkpoint beyond events that it would have refused. */
const FINGERPRINT = Number.parseInt(digestOf([LOG_FORMAT, OWN_TABLES]).slice(0, 7), 16);

interface Installed {
  name: string;
  version: number;
  tables: string;
}

/**
 * Opens the read models, or starts them afresh if they are damaged or have another layout. If they hold events
 * that the log lacks, they are the only record of those: they are left as they are, and it throws `LogDiverged`.
 */
export async function openReadModels(
  file: string,
  log: EventLog,
  { rebuild = false, onDamage }: { rebuild?: boolean; onDamage?: () => void } = {},
): Promise<ReadModelDatabase> {
  let existing: ReadModelDatabase | undefined;
  try {
    existing = connect(file);
    const version = existing.pragma('user_version', { simple: true });
    const checkpoint = version === 0 ? undefined : await new Checkpoint(new Sql(existing)).findIn(log);
    if (checkpoint === 'lost') throw new LogDiverged();
    if (!rebuild && checkpoint === 'in-place' && version === FINGERPRINT) return requireSound(existing);
  } catch (error) {
    if (!isDamage(error)) {
      existing?.close();
      throw readModelFailure(file, error);
    }
    onDamage?.();
  }
  existing?.close();
  deleteReadModels(file);
  try {
    return createReadModels(file);
  } catch (error) {
    throw readModelFailure(file, error);
  }
}

export function createReadModels(file: string): ReadModelDatabase {
  const database = connect(file);
  database.transaction(() => {
    database.exec(OWN_TABLES);
    database.pragma(`user_version = ${FINGERPRINT}`);
  })();
  return database;
}

/** Drops the tables of each projection that has changed or is gone, and makes empty ones for those that lack them. */
export function installProjections(database: ReadModelDatabase, wanted: ProjectionOptions[]): void {
  const sql = new Sql(database);
  const isAsWanted = ({ name, version, tables }: Installed): boolean =>
    wanted.some((one) => one.name === name && one.version === version && (one.tables ?? '') === tables);
  database.transaction(() => {
    for (const outdated of sql
      .all<Installed>('SELECT * FROM projections')
      .filter((one) => !isAsWanted(one))) {
      for (const table of tablesIn(outdated.tables)) database.exec(`DROP TABLE IF EXISTS ${table}`);
      sql.run('DELETE FROM projections WHERE name = ?', outdated.name);
    }
    for (const { name, version, tables = '' } of wanted) {
      const insert = 'INSERT OR IGNORE INTO projections VALUES (?, ?, ?, ?)';
      if (sql.run(insert, name, version, tables, BEFORE_FIRST_EVENT).changes > 0) database.exec(tables);
    }
  })();
}

function tablesIn(sql: string): string[] {
  return sql.match(/(?<=CREATE TABLE )\w+/g) ?? [];
}

export function deleteReadModels(file: string): void {
  for (const suffix of SUFFIXES) rmSync(file + suffix, { force: true });
}

export function moveReadModels(file: string, target: string): void {
  for (const suffix of SUFFIXES.filter((one) => existsSync(file + one)))
    renameSync(file + suffix, target + suffix);
}

/** Has the next start rebuild them, should this process not get to it. */
export function markDamaged(file: string): void {
  try {
    writeFileSync(file + DAMAGE_MARK, '');
  } catch {
    // The disk may be at fault. The damage is then found again.
  }
}

export function unmarkDamaged(file: string): void {
  rmSync(file + DAMAGE_MARK, { force: true });
}

function requireSound(database: ReadModelDatabase): ReadModelDatabase {
  const isSmall = statSync(database.name).size <= MAX_BYTES_CHECKED_AT_START;
  if (existsSync(database.name + DAMAGE_MARK) || (isSmall && !isSound(database)))
    throw new ReadModelsDamaged();
  return database;
}

function connect(file: string): ReadModelDatabase {
  const database = new Database(file);
  try {
    database.pragma('journal_mode = WAL');
    // A power cut may lose the last commits, and their checkpoint with them. The log then supplies them again.
    database.pragma('synchronous = NORMAL');
    database.pragma(`wal_autocheckpoint = ${CHECKPOINT_PAGES}`);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}
