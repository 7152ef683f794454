import type { Statement } from 'better-sqlite3';
import {
  BEFORE_FIRST_EVENT,
  UnreadableEvent,
  type EventLog,
  type Position,
  type StoredEvent,
} from '../../event-log/index.js';
import type { ReadModelDatabase } from './projection.js';

/** An event as the read models recall it. */
export interface RecalledEvent {
  position: Position;
  stream: string;
  revision: number;
  hash: string;
}

/** The last event that the read models hold. */
export class Checkpoint {
  static readonly SQL = `
    CREATE TABLE checkpoint (
      only INTEGER PRIMARY KEY, position INTEGER NOT NULL, stream TEXT NOT NULL, revision INTEGER NOT NULL, hash TEXT NOT NULL
    )`;

  private readonly select: Statement<[], RecalledEvent>;
  private readonly replace: Statement<[Position, string, number, string]>;

  constructor(database: ReadModelDatabase) {
    this.select = database.prepare('SELECT * FROM checkpoint');
    this.replace = database.prepare('REPLACE INTO checkpoint VALUES (1, ?, ?, ?, ?)');
  }

  event(): RecalledEvent | undefined {
    return this.select.get();
  }

  position(): Position {
    return this.event()?.position ?? BEFORE_FIRST_EVENT;
  }

  moveTo({ position, stream, revision, metadata }: StoredEvent): void {
    this.replace.run(position, stream, revision, metadata.hash);
  }

  async isIn(log: EventLog): Promise<boolean> {
    const saved = this.event();
    return !saved || isInLog(log, saved);
  }
}

/** An event that is damaged, or was when it was projected and so gave no hash, is still there. */
export async function isInLog(
  log: EventLog,
  { stream, revision, position, hash }: RecalledEvent,
): Promise<boolean> {
  try {
    for await (const event of log.read(stream, { from: revision, limit: 1 }))
      return event.position === position && [event.metadata.hash, ''].includes(hash);
    return false;
  } catch (error) {
    if (error instanceof UnreadableEvent) return true;
    throw error;
  }
}
