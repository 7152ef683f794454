import type { Database, Statement } from 'better-sqlite3';
import { sha256 } from '../../contracts/digest.js';
import { parsedJson } from '../../contracts/json-values.js';
import { BEFORE_FIRST_EVENT, type EventMetadata, type Position, type StoredEvent } from '../event-log.js';
import { jsonOf } from '../serialised.js';
import { StreamCache } from '../stream-cache.js';
import { isEnvelope } from '../unreadable.js';

const REFUSAL = "BEGIN SELECT RAISE(ABORT, 'The event log is append-only.'); END;";

/** A `_kept` column says how many characters of the base's text come before the row's own. */
export const SHORT_EVENTS = `
  CREATE TABLE short_events (
    position INTEGER PRIMARY KEY, base INTEGER NOT NULL, revision INTEGER NOT NULL,
    id BLOB NOT NULL, hash BLOB NOT NULL, salt TEXT NOT NULL,
    at_kept INTEGER NOT NULL, at TEXT NOT NULL,
    causation_kept INTEGER NOT NULL, causation TEXT NOT NULL,
    data_kept INTEGER NOT NULL, data TEXT NOT NULL,
    UNIQUE (base, revision)
  ) STRICT;
  CREATE TRIGGER short_events_are_never_updated BEFORE UPDATE ON short_events ${REFUSAL}
  CREATE TRIGGER short_events_are_never_deleted BEFORE DELETE ON short_events
    WHEN EXISTS (SELECT 1 FROM events WHERE position = OLD.base) ${REFUSAL}
  CREATE TRIGGER short_events_go_with_their_base AFTER DELETE ON events
    BEGIN DELETE FROM short_events WHERE base = OLD.position; END;`;

const MAX_BASE_BYTES = 1024;
const ENVELOPE_FIELDS = 11;
const ID_AND_HASH = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12} [\da-f]{64}$/;

/** An event with its payload as text, and its metadata as text or parsed. */
export type Row<Metadata = unknown> = Omit<StoredEvent, 'data' | 'metadata'> & {
  data: string;
  metadata: Metadata;
};

type ShortRow = [
  position: Position,
  base: Position,
  revision: number,
  id: string,
  hash: string,
  previous: string,
  salt: string,
  atKept: number,
  at: string,
  causationKept: number,
  causation: string,
  dataKept: number,
  data: string,
];

/**
 * A few streamed words would take fifty times their size in a row of `events`. So where an event is like the one before
 * it in its stream, only what sets it apart from the first of their run, the base, is stored. It reads back exactly as
 * it was appended: `previous` is the hash in the row before, and `payloadDigest` is worked out again.
 */
export class ShortEvents {
  /** The last that it stored. An older file under a newer journal can have one table whole, and the other not. */
  newest = BEFORE_FIRST_EVENT;
  private readonly sql;
  /** For each stream, its last event and the base that the next may share. */
  private readonly runs = new StreamCache<
    string,
    { base: Row<EventMetadata>; revision: number; hash: string }
  >();
  private readonly bases = new StreamCache<Position, Row>();

  constructor(database: Database) {
    const rows = (where: string): Statement<number[], ShortRow> =>
      database
        .prepare<number[], ShortRow>(
          `SELECT position, base, revision, lower(hex(id)), lower(hex(hash)),
            lower(hex((SELECT hash FROM short_events WHERE base = own.base AND revision = own.revision - 1))),
            salt, at_kept, at, causation_kept, causation, data_kept, data FROM short_events own WHERE ${where}`,
        )
        .raw();
    this.sql = {
      insert: database.prepare(
        "INSERT INTO short_events VALUES (?, ?, ?, unhex(?, '-'), unhex(?), ?, ?, ?, ?, ?, ?, ?)",
      ),
      base: database.prepare<[Position], Row<string>>('SELECT * FROM events WHERE position = ?'),
      forwards: rows('base = ? AND revision >= ? ORDER BY revision'),
      backwards: rows('base = ? AND revision <= ? ORDER BY revision DESC'),
      between: rows('position > ? AND position < ? ORDER BY position'),
    };
  }

  /** Says whether it has stored the event. If not, the caller must store it whole. */
  take(event: StoredEvent): boolean {
    const { id, type, metadata, stream, revision, position } = event;
    const json = jsonOf(event.data);
    if (json.length > MAX_BASE_BYTES) return false;
    const row = { id, type, metadata, stream, revision, position, data: json.toString() };
    const { hash, salt, previous, at, causation } = metadata;
    const run = this.runs.get(stream);
    if (run?.revision !== revision - 1 || run.hash !== previous || !isLike(row, run.base)) {
      // A copy lacks the bytes of `jsonOf`, which would hold on to the whole 8 KB that Node cut them from.
      this.runs.set(stream, { base: { ...row, metadata: { ...metadata } }, revision, hash });
      return false;
    }
    const { base } = run;
    this.sql.insert.run(
      [position, base.position, revision, id, hash, salt],
      apartFrom(base.metadata.at, at),
      apartFrom(base.metadata.causation, causation),
      apartFrom(base.data, row.data),
    );
    [run.revision, run.hash, this.newest] = [revision, hash, position];
    return true;
  }

  /** For when rows may be gone, by a rollback or an erasure. */
  forget(newest = BEFORE_FIRST_EVENT): void {
    this.newest = newest;
    this.runs.clear();
    this.bases.clear();
  }

  *following(base: Row, from: number, backwards: boolean): Generator<Row> {
    for (const short of this.sql[backwards ? 'backwards' : 'forwards'].iterate(base.position, from))
      yield restored(short, base);
  }

  *between(after: Position, before: Position): Generator<Row> {
    for (const short of this.sql.between.iterate(after, before)) yield restored(short, this.baseAt(short[1]));
  }

  private baseAt(position: Position): Row {
    const known = this.bases.get(position);
    if (known) return known;
    const row = this.sql.base.get(position);
    // Only the base names the stream. If it was deleted by hand, its run is unreadable, and other streams go on.
    if (!row)
      return {
        id: '',
        type: 'missing',
        stream: `unknown-${position}`,
        revision: 0,
        position,
        data: '',
        metadata: null,
      };
    const base = { ...row, metadata: parsedJson(row.metadata) };
    this.bases.set(position, base);
    return base;
  }
}

/** A copy of another log may bring anything, so nothing is assumed of what is left out. */
function isLike({ id, type, metadata: own, data }: Row<EventMetadata>, base: Row<EventMetadata>): boolean {
  const { metadata } = base;
  return (
    type === base.type &&
    own.correlation === metadata.correlation &&
    own.actor === metadata.actor &&
    own.last === metadata.last &&
    own.format === metadata.format &&
    own.schemaVersion === metadata.schemaVersion &&
    Object.keys(own).length === ENVELOPE_FIELDS &&
    [own.salt, own.at, own.causation, metadata.at, metadata.causation].every(isText) &&
    ID_AND_HASH.test(`${id} ${own.hash}`) &&
    own.payloadDigest === sha256(own.salt + data)
  );
}

/** SQLite would change a lone surrogate. */
function isText(value: unknown): boolean {
  return typeof value === 'string' && value.isWellFormed();
}

/** Only ASCII is shared, so no character is cut in two. */
function apartFrom(base: string, text: string): [kept: number, rest: string] {
  let kept = 0;
  while (text.charCodeAt(kept) === base.charCodeAt(kept) && text.charCodeAt(kept) < 128) kept += 1;
  return [kept, text.slice(kept)];
}

function restored(short: ShortRow, base: Row): Row {
  const [position, , revision, hex, hash, previous, salt, atKept, at, causationKept, causation] = short;
  const id = `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
  const data = base.data.slice(0, short[11]) + short[12];
  const shared = base.metadata;
  const metadata = isBase(shared) && {
    format: shared.format,
    schemaVersion: shared.schemaVersion,
    at: shared.at.slice(0, atKept) + at,
    actor: shared.actor,
    causation: shared.causation.slice(0, causationKept) + causation,
    correlation: shared.correlation,
    last: shared.last,
    payloadDigest: sha256(salt + data),
    previous: previous || shared.hash,
    salt,
    hash,
  };
  return { id, type: base.type, stream: base.stream, revision, position, data, metadata };
}

/** A base that has been damaged leaves its run unreadable, and no other. */
function isBase(metadata: unknown): metadata is EventMetadata {
  return isEnvelope(metadata) && typeof metadata.at === 'string' && typeof metadata.causation === 'string';
}
