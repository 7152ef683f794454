import type { Database, Statement } from 'better-sqlite3';
import { parsedJson } from '../../contracts/json-values.js';
import {
  BATCH_BYTES,
  BATCH_EVENTS,
  BEFORE_FIRST_EVENT,
  LogDiverged,
  NO_STREAM,
  RevisionConflict,
  type NewEvent,
  type Position,
  type StoredEvent,
} from '../event-log.js';
import { jsonOf } from '../serialised.js';
import { storedEventOf } from '../unreadable.js';
import { ShortEvents, type Row } from './short-events.js';

export interface Append {
  stream: string;
  expectedRevision: number;
  events: NewEvent[];
}

type Outcome = Position | RevisionConflict;

interface Commit {
  /** One for each append. */
  outcomes: Outcome[];
  written: StoredEvent[];
}

type Columns = [
  Position,
  stream: string,
  revision: number,
  id: string,
  type: string,
  metadata: string,
  data: string,
];
type WholeRow = Row<string> & { isBase?: number };

const LAST_SHORT = `ifnull((SELECT max(position) FROM short_events), ${BEFORE_FIRST_EVENT})`;
const HEAD = `max(ifnull((SELECT max(position) FROM events), ${BEFORE_FIRST_EVENT}), ${LAST_SHORT})`;
const OF_STREAM = `SELECT *, EXISTS (SELECT 1 FROM short_events WHERE base = events.position) AS isBase
  FROM events WHERE stream = :stream`;
/** More than a short event's metadata takes. */
const METADATA_BYTES = 1024;

/** The log's SQL. Every method is synchronous, so no statement is open while a caller waits. */
export class EventTable {
  readonly short: ShortEvents;
  private readonly sql;
  private readonly transaction;
  /** The newest event that was stored or followed. Ids are random, so a table that has it has all before it too. */
  private newest?: Pick<StoredEvent, 'id' | 'position'>;

  constructor(database: Database) {
    const value = <Value>(sql: string): Statement<unknown[], Value> =>
      database.prepare<unknown[], Value>(sql).pluck();
    const rows = (sql: string): Statement<unknown[], WholeRow> => database.prepare<unknown[], WholeRow>(sql);
    this.short = new ShortEvents(database);
    this.sql = {
      insert: database.prepare('INSERT INTO events VALUES (?, ?, ?, ?, ?, CAST(? AS TEXT), CAST(? AS TEXT))'),
      lastRevision: value<number>(
        `SELECT ifnull((SELECT max(revision) FROM short_events WHERE base = events.position), revision)
        FROM events WHERE stream = ? ORDER BY revision DESC LIMIT 1`,
      ),
      head: value<Position>(`SELECT ${HEAD}`),
      headBeyond: value<Position>(
        `SELECT ${HEAD} WHERE ${LAST_SHORT} >= ? AND (
          (SELECT id FROM events WHERE position = :position) = :id
          OR (SELECT id FROM short_events WHERE position = :position) = unhex(:id, '-'))`,
      ),
      forwards: rows(`${OF_STREAM} AND revision >=
        (SELECT ifnull(max(revision), 0) FROM events WHERE stream = :stream AND revision <= :from) ORDER BY revision`),
      backwards: rows(`${OF_STREAM} AND revision <= :from ORDER BY revision DESC`),
      // A rebuild reads every row, and arrays are quicker to make than objects.
      between: database
        .prepare<Position[], Columns>(
          'SELECT * FROM events WHERE position > ? AND position <= ? ORDER BY position',
        )
        .raw(),
    };
    this.transaction = database.transaction((appends: Append[]): Commit => {
      const next = Math.max(this.head(), 0) + 1;
      const written: StoredEvent[] = [];
      return { outcomes: appends.map((one) => this.append(one, next, written)), written };
    });
  }

  /** One transaction and one flush. A conflict writes nothing, so it needs no rollback. */
  commit(appends: Append[]): Commit {
    const { newest } = this.short;
    try {
      const commit = this.transaction.immediate(appends);
      this.see(commit.written);
      return commit;
    } catch (error) {
      this.short.forget(newest);
      throw error;
    }
  }

  batchOfStream(stream: string, from: number, backwards: boolean, limit: number): StoredEvent[] {
    this.head();
    return takeBatch(this.rowsOfStream(stream, from, backwards), Math.min(limit, BATCH_EVENTS));
  }

  batchAfter(position: Position): StoredEvent[] {
    const head = this.head();
    return head <= position ? [] : this.see(takeBatch(this.rowsBetween(position, head), BATCH_EVENTS));
  }

  /** The same query shows that the table is no older copy, which is why every other method asks too. */
  head(): Position {
    const head = this.newest ? this.sql.headBeyond.get(this.short.newest, this.newest) : this.sql.head.get();
    if (head === undefined) throw new LogDiverged();
    return head;
  }

  private *rowsOfStream(stream: string, from: number, backwards: boolean): Generator<Row> {
    for (const row of this.sql[backwards ? 'backwards' : 'forwards'].iterate({ stream, from })) {
      if (!backwards && row.revision >= from) yield row;
      if (row.isBase)
        yield* this.short.following({ ...row, metadata: parsedJson(row.metadata) }, from, backwards);
      if (backwards) yield row;
    }
  }

  /** The short events are in the gaps between the whole ones. */
  private *rowsBetween(after: Position, through: Position): Generator<Row> {
    let last = after;
    for (const [position, stream, revision, id, type, metadata, data] of this.sql.between.iterate(
      after,
      through,
    )) {
      if (position > last + 1) yield* this.short.between(last, position);
      yield { id, type, stream, revision, position, data, metadata };
      last = position;
    }
    if (through > last) yield* this.short.between(last, through + 1);
  }

  private see(events: StoredEvent[]): StoredEvent[] {
    const last = events.at(-1);
    if (last && last.position > (this.newest?.position ?? 0))
      this.newest = { id: last.id, position: last.position };
    return events;
  }

  private append(append: Append, firstOfCommit: Position, written: StoredEvent[]): Outcome {
    const { stream, expectedRevision, events } = append;
    let revision = this.sql.lastRevision.get(stream) ?? NO_STREAM;
    if (revision !== expectedRevision) return this.repeat(append);
    let position = BEFORE_FIRST_EVENT;
    for (const { id, type, metadata, data } of events) {
      revision += 1;
      position = firstOfCommit + written.length;
      const event = { id, type, data, metadata, stream, revision, position };
      if (!this.short.take(event))
        this.sql.insert.run(position, stream, revision, id, type, jsonOf(metadata), jsonOf(data));
      written.push(event);
    }
    return position;
  }

  /** EventStoreDB's rule: it is a repeat if each id is already where this append would put it. */
  private repeat({ stream, expectedRevision, events }: Append): Outcome {
    let index = 0;
    for (const { id, revision, position } of this.rowsOfStream(stream, expectedRevision + 1, false)) {
      if (id !== events[index]?.id || revision !== expectedRevision + 1 + index) break;
      if (++index === events.length) return position;
    }
    return new RevisionConflict(stream, expectedRevision);
  }
}

function takeBatch(rows: Iterable<Row>, limit: number): StoredEvent[] {
  const batch: StoredEvent[] = [];
  let bytes = 0;
  for (const row of rows) {
    const { data, metadata } = row;
    const isWhole = typeof metadata === 'string';
    batch.push(storedEventOf(row, data, isWhole ? parsedJson(metadata) : metadata));
    bytes += Buffer.byteLength(data) + (isWhole ? Buffer.byteLength(metadata) : METADATA_BYTES);
    if (batch.length >= limit || bytes >= BATCH_BYTES) break;
  }
  return batch;
}
