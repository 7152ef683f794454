import { writeFileSync } from 'node:fs';
import Database, { type Statement } from 'better-sqlite3';
import type { Logger } from 'pino';

const BATCH_ENTRIES = 2000;
const BATCH_BYTES = 1024 * 1024;
const DISK_RETRY_MS = 1000;

export interface SpoolBatch {
  entries: unknown[];
  /** The position of the last. */
  through: number;
}

interface Held {
  json: string;
  written: () => void;
}

/**
 * What a host has yet to tell a server, in order, on disk. It outlives the host's process. When it is full,
 * or the disk is, `add` waits: that holds the harnesses back, and drops nothing.
 */
export class Spool {
  private readonly database: Database.Database;
  private readonly insertAll: (entries: Held[]) => void;
  private readonly selectOldest: Statement<[number], { position: number; json: string }>;
  private readonly selectEnd: Statement<[number], number>;
  private readonly deleteThrough: Statement<[number], number>;
  private readonly held: Held[] = [];
  /** On a full disk the entries up to here are still in the file. */
  private removed = 0;
  private bytes: number;
  private retry: NodeJS.Timeout | undefined;

  constructor(
    file: string,
    private maxBytes: number,
    private readonly onWritten: () => void,
    private readonly log: Logger,
  ) {
    writeFileSync(file, '', { flag: 'a', mode: 0o600 });
    this.database = new Database(file);
    // A power cut can cost the last entries, but it ends the agents too, and their turn is then logged as cut off.
    this.database.exec(`
      PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
      CREATE TABLE IF NOT EXISTS entries (position INTEGER PRIMARY KEY AUTOINCREMENT, json TEXT NOT NULL);`);
    const scalar = <Args extends unknown[]>(sql: string): Statement<Args, number> =>
      this.database.prepare<Args, number>(sql).pluck();
    const insert = this.database.prepare('INSERT INTO entries (json) VALUES (?)');
    this.insertAll = this.database.transaction((entries: Held[]) => {
      for (const { json } of entries) insert.run(json);
    });
    this.selectOldest = this.database.prepare(
      'SELECT position, json FROM entries WHERE position > ? ORDER BY position',
    );
    this.selectEnd = scalar('SELECT coalesce(max(position), 0) FROM entries WHERE position > ?');
    this.deleteThrough = scalar('DELETE FROM entries WHERE position <= ? RETURNING octet_length(json)');
    this.bytes = scalar<[]>('SELECT total(octet_length(json)) FROM entries').get() ?? 0;
  }

  /** The position of the newest entry, or 0 while there is none. */
  get end(): number {
    return this.selectEnd.get(this.removed) ?? 0;
  }

  holds(position: number): boolean {
    return position > this.removed;
  }

  add(entry: unknown): Promise<void> {
    return new Promise((written) => {
      this.held.push({ json: JSON.stringify(entry), written });
      if (this.retry || this.held.length > 1) return;
      // What is added in one turn of the event loop shares a commit.
      setImmediate(() => this.write());
    });
  }

  oldest(): SpoolBatch | undefined {
    const batch: SpoolBatch = { entries: [], through: 0 };
    let size = 0;
    for (const { position, json } of this.selectOldest.iterate(this.removed)) {
      batch.entries.push(JSON.parse(json));
      batch.through = position;
      size += json.length;
      if (size >= BATCH_BYTES || batch.entries.length >= BATCH_ENTRIES) break;
    }
    return size > 0 ? batch : undefined;
  }

  remove(through: number): void {
    this.removed = through;
    try {
      for (const bytes of this.deleteThrough.all(through)) this.bytes -= bytes;
    } catch (err) {
      // The link must hold, or no stop could reach the agent that fills the disk.
      this.log.error({ err }, 'The buffer cannot be cleared, and that will be tried again');
      clearTimeout(this.retry);
      this.retry = setTimeout(() => this.remove(this.removed), DISK_RETRY_MS);
      return;
    }
    this.write();
  }

  /** What was removed lingers in the journal, and in the gaps of pages. */
  wipeRemoved(): void {
    this.database.exec('VACUUM; PRAGMA wal_checkpoint(TRUNCATE)');
  }

  /** For a host that is stopping, whose agents' last words must not wait for a server. */
  liftLimit(): void {
    this.maxBytes = Infinity;
    this.write();
  }

  close(): void {
    this.write();
    clearTimeout(this.retry);
    this.database.close();
  }

  private write(): void {
    clearTimeout(this.retry);
    this.retry = undefined;
    const taken: Held[] = [];
    let { bytes } = this;
    for (const next of this.held) {
      if (bytes >= this.maxBytes) break;
      bytes += Buffer.byteLength(next.json);
      taken.push(next);
    }
    if (taken.length === 0) return;
    try {
      this.insertAll(taken);
    } catch (err) {
      this.log.error({ err }, 'The buffer cannot be written, so the agents wait');
      this.retry = setTimeout(() => this.write(), DISK_RETRY_MS);
      return;
    }
    this.bytes = bytes;
    if (bytes >= this.maxBytes) this.log.warn('The buffer is full, so the agents wait for a server');
    for (const { written } of this.held.splice(0, taken.length)) written();
    this.onWritten();
  }
}
