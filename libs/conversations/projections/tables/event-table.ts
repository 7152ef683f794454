import type { ChatEvent, Entry } from '../../../contracts/index.js';
import { Sql } from '../../../event-sourcing/index.js';
import type { Conversation } from '../../domain/state/conversation.js';
import type { ConversationEvent } from '../../domain/state/events.js';
import { entryOf, type EntryLinks } from '../feed/feed-writer.js';
import type { FeedStep } from '../feed/feed.js';
import { eventsIn, type DeltaRun } from './deltas.js';
import { eventBytesIn, eventInRow, importedRows, type WholeRow } from './event-rows.js';

const MAX_BYTES_PER_READ = 1024 * 1024;
const MAX_EVENTS_PER_READ = 500;

/** Serialised once, however many observers it goes to. */
export interface SerialisedEvent {
  sequence: number;
  json: string;
}

/** Deltas and imported entries are stored in shorter forms, so an event's JSON is made only if somebody is watching. */
export class LazilySerialised implements SerialisedEvent {
  private made: string | undefined;

  constructor(
    readonly sequence: number,
    private readonly event: () => ChatEvent | undefined,
  ) {}

  get json(): string {
    return (this.made ??= JSON.stringify(this.event()));
  }
}

/** The entries of one branch between two sequences. */
export interface Stretch {
  branch: string;
  after: number;
  through: number;
}

/** With no branch, it is a run of deltas. */
type EventRow = WholeRow & { branch: string | null };
type EntryRow = WholeRow & { links: string };

interface EventPlace {
  revision: number;
  /** The chain hash there. It is kept only for sequences at which a page can end. */
  hash: string | null;
}

const ROWS =
  'SELECT sequence, json, setting, branch FROM conversation_events WHERE conversation = :conversation';
const INSERT = 'INSERT INTO conversation_events VALUES (?, ?, ?, ?, ?, ?, ?, CAST(? AS TEXT))';

/** Every chat event. Those that end a message are also the entries of pages. */
export class EventTable {
  static readonly SQL = `
    CREATE TABLE conversation_events (
      conversation TEXT NOT NULL, sequence INTEGER NOT NULL, revision INTEGER NOT NULL, hash TEXT, links TEXT,
      branch TEXT, setting TEXT, json TEXT NOT NULL, UNIQUE (conversation, sequence)
    );
    CREATE INDEX conversation_entries ON conversation_events (conversation, branch, sequence) WHERE links IS NOT NULL;`;

  constructor(
    private readonly sql: Sql,
    /** The run that follows a conversation's rows, and has none yet. */
    private readonly openRun: (conversation: string) => DeltaRun | undefined,
  ) {}

  write(
    step: FeedStep,
    conversation: Conversation,
    events: ConversationEvent[],
    { revision, hash }: EventPlace,
  ): SerialisedEvent[] {
    const imported = importedRows(step, conversation, events);
    return step.announced.map(({ event, links }, index) => {
      const { sequence } = event;
      const serialised = new LazilySerialised(sequence, () => event);
      this.sql.run(
        INSERT,
        conversation.id,
        sequence,
        revision,
        sequence === step.feed.quietSequence ? hash : null,
        links ? JSON.stringify(links) : null,
        event.target.branch,
        imported?.setting ?? null,
        imported?.entries[index] ?? serialised.json,
      );
      return serialised;
    });
  }

  writeRun(conversation: string, revision: number, run: DeltaRun): void {
    this.sql.run(INSERT, conversation, run.sequence, revision, null, null, null, null, JSON.stringify(run));
  }

  /** All the deltas of a run have one place, since no record or mark changes between them. */
  placeOf(conversation: string, sequence: number): (EventPlace & { branch: string | null }) | undefined {
    const sql = `SELECT revision, hash, branch FROM conversation_events WHERE conversation = ? AND sequence <= ?
      ORDER BY sequence DESC LIMIT 1`;
    return this.sql.get(sql, conversation, sequence);
  }

  after(conversation: string, sequence: number): SerialisedEvent[] {
    const sizeOf = ({ json }: SerialisedEvent): number => Buffer.byteLength(json);
    return takeBounded(this.oldestFirst(conversation, sequence), MAX_EVENTS_PER_READ, sizeOf).taken;
  }

  /** Newest first. */
  *before(conversation: string, sequence: number): Generator<ChatEvent> {
    const earlier = (run: DeltaRun): ChatEvent[] => this.eventsIn(conversation, run, 0, sequence).reverse();
    const open = this.openRun(conversation);
    if (open) yield* earlier(open);
    const sql = `${ROWS} AND sequence < :sequence ORDER BY sequence DESC`;
    for (const row of this.sql.iterate<EventRow>(sql, { conversation, sequence }))
      yield* row.branch === null
        ? earlier(JSON.parse(row.json) as DeltaRun)
        : [eventInRow(conversation, row)];
  }

  /** The newest entries of a lineage through a sequence, oldest first, and the sequence of the next older one. */
  entriesThrough(
    conversation: string,
    lineage: Stretch[],
    sequence: number,
    limit: number,
  ): { entries: Entry[]; older: number | undefined } {
    const { taken, next } = takeBounded(
      this.newestFirst(conversation, lineage, sequence),
      limit,
      eventBytesIn,
    );
    const entries = taken.map((row) =>
      entryOf(eventInRow(conversation, row), JSON.parse(row.links) as EntryLinks),
    );
    return { entries: entries.reverse(), older: next?.sequence };
  }

  private *newestFirst(conversation: string, lineage: Stretch[], sequence: number): Generator<EntryRow> {
    const sql = `SELECT sequence, json, setting, links FROM conversation_events INDEXED BY conversation_entries
      WHERE conversation = ? AND branch = ? AND sequence > ? AND sequence <= ? AND links IS NOT NULL ORDER BY sequence DESC`;
    for (const { branch, after, through } of lineage)
      yield* this.sql.iterate<EntryRow>(sql, conversation, branch, after, Math.min(through, sequence));
  }

  /** It begins with the row that has `sequence`, which may be a run that goes further. */
  private *oldestFirst(conversation: string, sequence: number): Generator<SerialisedEvent> {
    const serialised = (event: ChatEvent): SerialisedEvent => ({
      sequence: event.sequence,
      json: JSON.stringify(event),
    });
    const later = (run: DeltaRun): SerialisedEvent[] =>
      this.eventsIn(conversation, run, sequence, Infinity).map(serialised);
    const sql = `${ROWS} AND sequence >= (
      SELECT ifnull(max(sequence), 0) FROM conversation_events WHERE conversation = :conversation AND sequence <= :sequence
    ) AND (sequence > :sequence OR branch IS NULL) ORDER BY sequence`;
    for (const row of this.sql.iterate<EventRow>(sql, { conversation, sequence })) {
      if (row.branch === null) yield* later(JSON.parse(row.json) as DeltaRun);
      else yield row.setting === null ? row : serialised(eventInRow(conversation, row));
    }
    const open = this.openRun(conversation);
    if (open) yield* later(open);
  }

  /** Those of a run that lie between two sequences. */
  private eventsIn(conversation: string, run: DeltaRun, after: number, before: number): ChatEvent[] {
    const [from, to] = [after + 1, before].map((sequence) => Math.max(sequence - run.sequence, 0)) as [
      number,
      number,
    ];
    const part = { ...run, sequence: run.sequence + from, deltas: run.deltas.slice(from, to) };
    const sql = `${ROWS} AND sequence = :sequence`;
    return eventsIn(part, (sequence) =>
      eventInRow(conversation, this.sql.get(sql, { conversation, sequence }) as WholeRow),
    );
  }
}

function takeBounded<Row>(
  rows: Iterable<Row>,
  limit: number,
  sizeOf: (row: Row) => number,
): { taken: Row[]; next?: Row } {
  const taken: Row[] = [];
  let bytes = 0;
  for (const row of rows) {
    bytes += sizeOf(row);
    if (taken.length === limit || (taken.length > 0 && bytes > MAX_BYTES_PER_READ))
      return { taken, next: row };
    taken.push(row);
  }
  return { taken };
}
