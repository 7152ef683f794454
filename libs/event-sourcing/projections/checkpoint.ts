import {
  BEFORE_FIRST_EVENT,
  UnreadableEvent,
  type EventLog,
  type Position,
  type StoredEvent,
} from '../../event-log/index.js';
import { Sql } from './sql.js';

/** An event as the read models recall it. */
export interface RecalledEvent {
  stream: string;
  revision: number;
  hash: string;
}

/** The last event that the projections hold which are caught up, and the position of each that is not. */
export class Checkpoint {
  constructor(private readonly sql: Sql) {}

  event(): (RecalledEvent & { position: Position }) | undefined {
    return this.sql.get('SELECT * FROM checkpoint');
  }

  position(): Position {
    return this.event()?.position ?? BEFORE_FIRST_EVENT;
  }

  moveTo({ position, stream, revision, metadata }: StoredEvent): void {
    this.sql.run('REPLACE INTO checkpoint VALUES (1, ?, ?, ?, ?)', position, stream, revision, metadata.hash);
  }

  /** Null while the projection is caught up. */
  ownPosition(projection: string): Position | null {
    return (
      this.sql.column<Position | null>('SELECT position FROM projections WHERE name = ?', projection)[0] ??
      null
    );
  }

  setOwnPosition(projection: string, position: Position | null): void {
    this.sql.run(
      'UPDATE projections SET position = ? WHERE name = ? AND position IS NOT ?',
      position,
      projection,
      position,
    );
  }

  /** A copy of the log can have the same events at other positions. */
  async findIn(log: EventLog): Promise<'in-place' | 'moved' | 'lost'> {
    const saved = this.event();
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
