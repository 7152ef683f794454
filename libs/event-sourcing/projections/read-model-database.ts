import { rmSync } from 'node:fs';
import Database from 'better-sqlite3';
import { digestOf } from '../../contracts/digest.js';
import type { EventLog } from '../../event-log/index.js';
import { Checkpoint } from './checkpoint.js';
import type { ReadModelDatabase, ReadModelSchema } from './projection.js';
import { SNAPSHOTS_SQL } from './snapshots.js';

/** Opens the read models, or starts them afresh if they have another version or were built from another log. */
export async function openReadModels(
  file: string,
  log: EventLog,
  schemas: ReadModelSchema[],
): Promise<ReadModelDatabase> {
  const existing = connect(file);
  if (
    existing.pragma('user_version', { simple: true }) === fingerprintOf(schemas) &&
    (await new Checkpoint(existing).isIn(log))
  ) {
    return existing;
  }
  existing.close();
  deleteReadModels(file);
  return createReadModels(file, schemas);
}

export function createReadModels(file: string, schemas: ReadModelSchema[]): ReadModelDatabase {
  const database = connect(file);
  database.transaction(() => {
    for (const sql of [Checkpoint.SQL, SNAPSHOTS_SQL, ...schemas.map((schema) => schema.sql)])
      database.exec(sql);
    database.pragma(`user_version = ${fingerprintOf(schemas)}`);
  })();
  return database;
}

export function deleteReadModels(file: string): void {
  for (const suffix of ['', '-wal', '-shm']) rmSync(file + suffix, { force: true });
}

function fingerprintOf(schemas: ReadModelSchema[]): number {
  return Number.parseInt(digestOf(schemas).slice(0, 7), 16);
}

function connect(file: string): ReadModelDatabase {
  const database = new Database(file);
  database.pragma('journal_mode = WAL');
  // A power cut may lose the last commits, and their checkpoint with them. The log then supplies them again.
  database.pragma('synchronous = NORMAL');
  return database;
}
