import { existsSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import Database from 'better-sqlite3';
import { digestOf } from '../../contracts/digest.js';
import { CHECKPOINT_PAGES, LOG_FORMAT, LogDiverged, type EventLog } from '../../event-log/index.js';
import { Checkpoint } from './checkpoint.js';
import type { ReadModelDatabase, ReadModelSchema } from './projection.js';
import { isDamage, isSound, readModelFailure, ReadModelsDamaged } from './read-model-faults.js';
import { SNAPSHOTS_SQL } from './snapshots.js';
import { StoppedStreams } from './stopped-streams.js';

/** Checking a larger file would hold up the start. Its damage is found by the query that meets it. */
const MAX_BYTES_CHECKED_AT_START = 64 * 1024 * 1024;
const DAMAGE_MARK = '-damaged';
const SUFFIXES = ['', '-wal', '-shm', DAMAGE_MARK];
const OWN_TABLES = [Checkpoint.SQL, SNAPSHOTS_SQL, StoppedStreams.SQL];

/**
 * Opens the read models, or starts them afresh if they are damaged or have another version. If they hold events
 * that the log lacks, they are the only record of those: they are left as they are, and it throws `LogDiverged`.
 */
export async function openReadModels(
  file: string,
  log: EventLog,
  schemas: ReadModelSchema[],
  { rebuild = false, onDamage }: { rebuild?: boolean; onDamage?: () => void } = {},
): Promise<ReadModelDatabase> {
  let existing: ReadModelDatabase | undefined;
  try {
    existing = connect(file);
    const version = existing.pragma('user_version', { simple: true });
    const checkpoint = version === 0 ? undefined : await new Checkpoint(existing).findIn(log);
    if (checkpoint === 'lost') throw new LogDiverged();
    if (!rebuild && checkpoint === 'in-place' && version === fingerprintOf(schemas))
      return requireSound(existing);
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
    return createReadModels(file, schemas);
  } catch (error) {
    throw readModelFailure(file, error);
  }
}

export function createReadModels(file: string, schemas: ReadModelSchema[]): ReadModelDatabase {
  const database = connect(file);
  database.transaction(() => {
    for (const sql of [...OWN_TABLES, ...schemas.map((schema) => schema.sql)]) database.exec(sql);
    database.pragma(`user_version = ${fingerprintOf(schemas)}`);
  })();
  return database;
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

/** With the format in it, no server starts from a checkpoint beyond events that it would have refused. */
function fingerprintOf(schemas: ReadModelSchema[]): number {
  return Number.parseInt(digestOf([LOG_FORMAT, OWN_TABLES, schemas]).slice(0, 7), 16);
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
