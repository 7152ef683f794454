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

  private readonly select: Statement<[], RecalledEvent & { position: Position }>;
  private readonly replace: Statement<[Position, string, number, string]>;

  constructor(database: ReadModelDatabase) {
    this.select = database.prepare('SELECT * FROM checkpoint');
    this.replace = database.prepare('REPLACE INTO checkpoint VALUES (1, ?, ?, ?, ?)');
  }

  event(): RecalledEvent | undefined {
    return this.select.get();
  }

  position(): Position {
    return this.select.get()?.position ?? BEFORE_FIRST_EVENT;
  }

  moveTo({ position, stream, revision, metadata }: StoredEvent): void {
    this.replace.run(position, stream, revision, metadata.hash);
  }

  /** A copy of the log can have the same events at other positions. */
  async findIn(log: EventLog): Promise<'in-place' | 'moved' | 'lost'> {
    const saved = this.select.get();
    const position = saved && (await positionOf(saved, log));
    return position === saved?.position ? 'in-place' : position === undefined ? 'lost' : 'moved';
  }
}

/** Gives nothing if the log lacks it. One that is damaged, or was when it was projected and so gave no hash, is still there. */
export async function positionOf(
  { stream, revision, hash }: RecalledEvent,
  log: EventLog,
): Promise<Position | undefined> {
  try {
    for await (const event of log.read(stream, { from: revision, limit: 1 }))
      if ([event.metadata.hash, ''].includes(hash)) return event.position;
    return undefined;
  } catch (error) {
    if (error instanceof UnreadableEvent) return BEFORE_FIRST_EVENT;
    throw error;
  }
}
