import { ERASED } from '../../contracts/index.js';
import {
  BEFORE_FIRST_EVENT,
  UnreadableEvent,
  type EventLog,
  type EventPlace,
  type Position,
  type StoredEvent,
} from '../../event-log/index.js';
import { ErasedStream, erasuresIn, type HeldErasure } from '../streams/erasures.js';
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
    // Only the read models of a server that was away end in an erased stream.
    if (saved && (await erasuresIn(log)).some(({ streams }) => streams.includes(saved.stream)))
      return 'moved';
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

/** The streams that have an unreadable event, or were erased. The read models take in nothing from there on. */
export class StoppedStreams {
  /** Every command and read asks, so the answers come from memory. */
  private events = new Map<string, UnreadableEvent>();

  constructor(private readonly sql: Sql) {
    this.load();
  }

  /** A condition for a query, which leaves out the rows of stopped streams. */
  static excluding(category: string, idColumn: string): string {
    return `'${category}-' || ${idColumn} NOT IN (SELECT stream FROM stopped_streams)`;
  }

  /** The same for the erased ones alone, whose rows stay until the read models have been built again. */
  static notErased(stream: string): string {
    return `NOT EXISTS (SELECT 1 FROM stopped_streams AS gone WHERE gone.stream = ${stream} AND gone.problem = '${ERASED}')`;
  }

  get isEmpty(): boolean {
    return this.events.size === 0;
  }

  all(): UnreadableEvent[] {
    return [...this.events.values()];
  }

  find(stream: string): UnreadableEvent | undefined {
    return this.events.get(stream);
  }

  erased(stream: string): ErasedStream | undefined {
    const stop = this.find(stream);
    return stop instanceof ErasedStream ? stop : undefined;
  }

  /** Those of the erasures' stops that are not in force yet. */
  lackedOf(erasures: HeldErasure[]): ErasedStream[] {
    return erasures
      .flatMap((erasure) => ErasedStream.allOf(erasure))
      .filter(({ stream, revision }) => revision < (this.erased(stream)?.revision ?? Infinity));
  }

  requireRunning(stream: string): void {
    const unreadable = this.find(stream);
    if (unreadable) throw unreadable;
  }

  /** Call `load` once the transaction has committed. */
  write({ stream, revision, problem }: UnreadableEvent): void {
    this.sql.run('REPLACE INTO stopped_streams VALUES (?, ?, ?)', stream, revision, problem);
  }

  load(): void {
    const rows = this.sql.all<EventPlace & { problem: string }>('SELECT * FROM stopped_streams');
    this.events = new Map(
      rows.map((row) => [
        row.stream,
        row.problem === ERASED ? new ErasedStream(row) : new UnreadableEvent(row, row.problem),
      ]),
    );
  }
}
