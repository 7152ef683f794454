import type { Statement } from 'better-sqlite3';
import {
  BEFORE_FIRST_EVENT,
  UnreadableEvent,
  type EventLog,
  type Position,
  type StoredEvent,
} from '../../event-log/index.js';
import type { ReadModelDatabase } from './projection.js';

interface CheckpointRow {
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

  private readonly select: Statement<[], CheckpointRow>;
  private readonly replace: Statement<[Position, string, number, string]>;

  constructor(database: ReadModelDatabase) {
    this.select = database.prepare('SELECT * FROM checkpoint');
    this.replace = database.prepare('REPLACE INTO checkpoint VALUES (1, ?, ?, ?, ?)');
  }

  position(): Position {
    return this.select.get()?.position ?? BEFORE_FIRST_EVENT;
  }

  moveTo({ position, stream, revision, metadata }: StoredEvent): void {
    this.replace.run(position, stream, revision, metadata.hash);
  }

  async isIn(log: EventLog): Promise<boolean> {
    const saved = this.select.get();
    if (!saved) return true;
    try {
      for await (const event of log.read(saved.stream, { from: saved.revision, limit: 1 }))
        return event.position === saved.position && event.metadata.hash === saved.hash;
    } catch (error) {
      if (!(error instanceof UnreadableEvent)) throw error;
    }
    return false;
  }
}
