import type { ChatEvent, Entry } from '../../../contracts/index.js';
import { Sql } from '../../../event-sourcing/index.js';
import type { Conversation } from '../../domain/state/conversation.js';
import type { ConversationEvent } from '../../domain/state/events.js';
import { entryOf, type EntryLinks } from '../feed/feed-writer.js';
import type { FeedStep } from '../feed/feed.js';
import { eventBytesIn, eventInRow, importedRows, restore, shorten, type WholeRow } from './event-rows.js';

const MAX_BYTES_PER_READ = 1024 * 1024;
const MAX_EVENTS_PER_READ = 500;

/** Serialised once, however many observers it goes to. */
export interface SerialisedEvent {
  sequence: number;
  json: string;
}

/** Deltas and imported entries are stored in shorter forms, so an event's JSON is made only if somebody is watching. */
class LazilySerialised implements SerialisedEvent {
  readonly sequence: number;
  private made: string | undefined;

  constructor(private readonly event: ChatEvent) {
    this.sequence = event.sequence;
  }

  get json(): string {
    return (this.made ??= JSON.stringify(this.event));
  }
}

/** The entries of one branch between two sequences. */
export interface Stretch {
  branch: string;
  after: number;
  through: number;
}

/** With `opening`, it is a short delta, and that is the JSON of the event that opened its message. */
type EventRow = WholeRow & { opening: string | null };
type EntryRow = WholeRow & { links: string };

interface EventPlace {
  revision: number;
  /** The chain hash there. It is kept only for sequences at which a page can end. */
  hash: string | null;
}

const ROWS = `SELECT own.sequence, own.json, own.setting, opening.json AS opening FROM conversation_events own
  LEFT JOIN conversation_events opening ON opening.conversation = own.conversation AND opening.sequence = own.opening
  WHERE own.conversation = ?`;

/** Every chat event. Those that end a message are also the entries of pages. */
export class EventTable {
  static readonly SQL = `
    CREATE TABLE conversation_events (
      conversation TEXT NOT NULL, sequence INTEGER NOT NULL, revision INTEGER NOT NULL, hash TEXT, links TEXT,
      branch TEXT, opening INTEGER, setting TEXT, json TEXT NOT NULL, UNIQUE (conversation, sequence)
    );
    CREATE INDEX conversation_entries ON conversation_events (conversation, branch, sequence) WHERE links IS NOT NULL;`;

  constructor(private readonly sql: Sql) {}

  write(
    step: FeedStep,
    conversation: Conversation,
    events: ConversationEvent[],
    { revision, hash }: EventPlace,
  ): SerialisedEvent[] {
    const imported = importedRows(step, conversation, events);
    return step.announced.map(({ event, links, opening }, index) => {
      const { sequence } = event;
      const serialised = new LazilySerialised(event);
      this.sql.run(
        'INSERT INTO conversation_events VALUES (?, ?, ?, ?, ?, ?, ?, ?, CAST(? AS TEXT))',
        conversation.id,
        sequence,
        revision,
        sequence === step.feed.quietSequence ? hash : null,
        links ? JSON.stringify(links) : null,
        opening === undefined ? event.target.branch : null,
        opening ?? null,
        imported?.setting ?? null,
        imported?.entries[index] ?? (opening === undefined ? serialised.json : shorten(event)),
      );
      return serialised;
    });
  }

  placeOf(conversation: string, sequence: number): (EventPlace & { branch: string | null }) | undefined {
    const sql =
      'SELECT revision, hash, branch FROM conversation_events WHERE conversation = ? AND sequence = ?';
    return this.sql.get(sql, conversation, sequence);
  }

  after(conversation: string, sequence: number): SerialisedEvent[] {
    const rows = this.sql.iterate<EventRow>(
      `${ROWS} AND own.sequence > ? ORDER BY own.sequence`,
      conversation,
      sequence,
    );
    const { taken } = takeBounded(rows, MAX_EVENTS_PER_READ);
    return taken.map((row) =>
      row.opening === null && row.setting === null
        ? row
        : { sequence: row.sequence, json: JSON.stringify(eventOf(conversation, row)) },
    );
  }

  /** Newest first. */
  *before(conversation: string, sequence: number): Generator<ChatEvent> {
    const sql = `${ROWS} AND own.sequence < ? ORDER BY own.sequence DESC`;
    for (const row of this.sql.iterate<EventRow>(sql, conversation, sequence))
      yield eventOf(conversation, row);
  }

  /** The newest entries of a lineage through a sequence, oldest first, and the sequence of the next older one. */
  entriesThrough(
    conversation: string,
    lineage: Stretch[],
    sequence: number,
    limit: number,
  ): { entries: Entry[]; older: number | undefined } {
    const { taken, next } = takeBounded(this.newestFirst(conversation, lineage, sequence), limit);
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
}

function eventOf(conversation: string, row: EventRow): ChatEvent {
  return row.opening === null
    ? eventInRow(conversation, row)
    : restore(row.json, row.sequence, JSON.parse(row.opening) as ChatEvent);
}

function takeBounded<Row extends WholeRow>(rows: Iterable<Row>, limit: number): { taken: Row[]; next?: Row } {
  const taken: Row[] = [];
  let bytes = 0;
  for (const row of rows) {
    bytes += eventBytesIn(row);
    if (taken.length === limit || (taken.length > 0 && bytes > MAX_BYTES_PER_READ))
      return { taken, next: row };
    taken.push(row);
  }
  return { taken };
}
