import type { Database, Statement, Transaction } from 'better-sqlite3';
import { BATCH_BYTES, BATCH_EVENTS } from '../batch-limits.js';
import {
  BEFORE_FIRST_EVENT,
  NO_STREAM,
  RevisionConflict,
  type NewEvent,
  type Position,
  type StoredEvent,
} from '../event-log.js';
import { jsonOf } from '../serialised.js';
import { parsed, storedEventOf } from '../unreadable.js';

export interface Append {
  stream: string;
  expectedRevision: number;
  events: NewEvent[];
}

export type Outcome = Position | RevisionConflict;

export interface Commit {
  /** One for each append. */
  outcomes: Outcome[];
  written: StoredEvent[];
}

type Row = Omit<StoredEvent, 'data' | 'metadata'> & { data: string; metadata: string };

/** The log's SQL. Every method is synchronous, so no statement is open while a caller waits. */
export class EventTable {
  private readonly insert: Statement<[string, number, string, string, Buffer, Buffer]>;
  private readonly lastRevision: Statement<[string], number | null>;
  private readonly lastPosition: Statement<[], Position | null>;
  private readonly atRevision: Statement<[string, number], Pick<Row, 'id' | 'position'>>;
  private readonly forwards: Statement<[string, number], Row>;
  private readonly backwards: Statement<[string, number], Row>;
  private readonly afterPosition: Statement<[Position], Row>;
  private readonly transaction: Transaction<(appends: Append[]) => Commit>;

  constructor(database: Database) {
    this.insert = database.prepare(
      'INSERT INTO events (stream, revision, id, type, metadata, data) VALUES (?, ?, ?, ?, CAST(? AS TEXT), CAST(? AS TEXT))',
    );
    this.lastRevision = database.prepare('SELECT max(revision) FROM events WHERE stream = ?');
    this.lastRevision.pluck();
    this.lastPosition = database.prepare('SELECT max(position) FROM events');
    this.lastPosition.pluck();
    this.atRevision = database.prepare('SELECT id, position FROM events WHERE stream = ? AND revision = ?');
    this.forwards = database.prepare(
      'SELECT * FROM events WHERE stream = ? AND revision >= ? ORDER BY revision',
    );
    this.backwards = database.prepare(
      'SELECT * FROM events WHERE stream = ? AND revision <= ? ORDER BY revision DESC',
    );
    this.afterPosition = database.prepare('SELECT * FROM events WHERE position > ? ORDER BY position');
    this.transaction = database.transaction((appends: Append[]) => {
      const written: StoredEvent[] = [];
      return { outcomes: appends.map((one) => this.append(one, written)), written };
    });
  }

  /** One transaction and one flush. A conflict writes nothing, so it needs no rollback. */
  commit(appends: Append[]): Commit {
    return this.transaction.immediate(appends);
  }

  batchOfStream(stream: string, from: number, backwards: boolean, limit: number): StoredEvent[] {
    const rows = (backwards ? this.backwards : this.forwards).iterate(stream, from);
    return takeBatch(rows, Math.min(limit, BATCH_EVENTS));
  }

  batchAfter(position: Position): StoredEvent[] {
    return takeBatch(this.afterPosition.iterate(position), BATCH_EVENTS);
  }

  head(): Position {
    return this.lastPosition.get() ?? BEFORE_FIRST_EVENT;
  }

  holds({ id, stream, revision, position }: StoredEvent): boolean {
    const stored = this.atRevision.get(stream, revision);
    return stored?.id === id && stored.position === position;
  }

  private append(append: Append, written: StoredEvent[]): Outcome {
    const { stream, expectedRevision, events } = append;
    let revision = this.lastRevision.get(stream) ?? NO_STREAM;
    if (revision !== expectedRevision) return this.repeat(append);
    let position = BEFORE_FIRST_EVENT;
    for (const { id, type, metadata, data } of events) {
      revision += 1;
      position = Number(
        this.insert.run(stream, revision, id, type, jsonOf(metadata), jsonOf(data)).lastInsertRowid,
      );
      written.push({ id, type, data, metadata, stream, revision, position });
    }
    return position;
  }

  /** EventStoreDB's rule: it is a repeat if each id is already where this append would put it. */
  private repeat({ stream, expectedRevision, events }: Append): Outcome {
    let position = BEFORE_FIRST_EVENT;
    for (const [index, { id }] of events.entries()) {
      const stored = this.atRevision.get(stream, expectedRevision + 1 + index);
      if (stored?.id !== id) return new RevisionConflict(stream, expectedRevision);
      position = stored.position;
    }
    return position;
  }
}

function takeBatch(rows: Iterable<Row>, limit: number): StoredEvent[] {
  const batch: StoredEvent[] = [];
  let bytes = 0;
  for (const row of rows) {
    batch.push(storedEventOf(row, row.data, parsed(row.metadata)));
    bytes += Buffer.byteLength(row.data) + Buffer.byteLength(row.metadata);
    if (batch.length >= limit || bytes >= BATCH_BYTES) break;
  }
  return batch;
}
