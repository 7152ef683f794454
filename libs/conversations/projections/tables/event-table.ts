import type { Statement } from 'better-sqlite3';
import type { ChatEvent, Entry } from '../../../contracts/index.js';
import { Sql } from '../../../event-sourcing/index.js';
import type { Conversation } from '../../domain/state/conversation.js';
import type { ConversationEvent } from '../../domain/state/events.js';
import { entryOf, type EntryLinks } from '../feed/feed.js';
import {
  eventBytesIn,
  eventInRow,
  importedRows,
  isDelta,
  restore,
  shorten,
  type WholeRow,
} from './event-rows.js';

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

export class EventTable {
  static readonly SQL = `
    CREATE TABLE conversation_events (
      conversation TEXT NOT NULL, sequence INTEGER NOT NULL, revision INTEGER NOT NULL, hash TEXT, links TEXT,
      branch TEXT NOT NULL, opening INTEGER, setting TEXT, json TEXT NOT NULL, UNIQUE (conversation, sequence)
    );
    CREATE INDEX conversation_entries ON conversation_events (conversation, branch, sequence) WHERE links IS NOT NULL;`;

  private readonly insert: Statement<
    [
      string,
      number,
      number,
      string | null,
      string | null,
      string,
      number | null,
      string | null,
      string | Buffer,
    ]
  >;
  private readonly selectPlace: Statement<[string, number], EventPlace>;
  private readonly selectAfter: Statement<[string, number], EventRow>;
  private readonly selectBefore: Statement<[string, number], EventRow>;
  private readonly selectEntries: Statement<[string, string, number, number], EntryRow>;
  private readonly selectBranch: Statement<[string, number], string>;

  constructor(database: Sql) {
    this.insert = database.prepare(
      'INSERT INTO conversation_events VALUES (?, ?, ?, ?, ?, ?, ?, ?, CAST(? AS TEXT))',
    );
    this.selectBranch = database
      .prepare<[string, number], string>(
        'SELECT branch FROM conversation_events WHERE conversation = ? AND sequence = ?',
      )
      .pluck();
    this.selectPlace = database.prepare(
      'SELECT revision, hash FROM conversation_events WHERE conversation = ? AND sequence = ?',
    );
    const rows = `
      SELECT own.sequence, own.json, own.setting, opening.json AS opening FROM conversation_events own
      LEFT JOIN conversation_events opening ON opening.conversation = own.conversation AND opening.sequence = own.opening
      WHERE own.conversation = ?`;
    this.selectAfter = database.prepare(`${rows} AND own.sequence > ? ORDER BY own.sequence`);
    this.selectBefore = database.prepare(`${rows} AND own.sequence < ? ORDER BY own.sequence DESC`);
    this.selectEntries = database.prepare(`
      SELECT sequence, json, setting, links FROM conversation_events INDEXED BY conversation_entries
      WHERE conversation = ? AND branch = ? AND sequence > ? AND sequence <= ? AND links IS NOT NULL ORDER BY sequence DESC`);
  }

  write(
    conversation: Conversation,
    events: ConversationEvent[],
    { revision, hash }: EventPlace,
  ): SerialisedEvent[] {
    const { id, announced, transcript } = conversation;
    const imported = importedRows(conversation, events);
    return announced.map(({ event, links }, index) => {
      const { sequence } = event;
      const serialised = new LazilySerialised(event);
      const opening = isDelta(event)
        ? transcript.open.find((open) => open.id === event.message)?.openedAt
        : undefined;
      this.insert.run(
        id,
        sequence,
        revision,
        sequence === transcript.quietSequence ? hash : null,
        links && JSON.stringify(links),
        event.target.branch,
        opening ?? null,
        imported?.setting ?? null,
        imported?.entries[index] ?? (opening === undefined ? serialised.json : shorten(event)),
      );
      return serialised;
    });
  }

  placeOf(conversation: string, sequence: number): EventPlace | undefined {
    return this.selectPlace.get(conversation, sequence);
  }

  branchAt(conversation: string, sequence: number): string | undefined {
    return this.selectBranch.get(conversation, sequence);
  }

  after(conversation: string, sequence: number): SerialisedEvent[] {
    const { taken } = takeBounded(this.selectAfter.iterate(conversation, sequence), MAX_EVENTS_PER_READ);
    return taken.map((row) =>
      row.opening === null && row.setting === null
        ? row
        : { sequence: row.sequence, json: JSON.stringify(eventOf(conversation, row)) },
    );
  }

  /** Newest first. */
  *before(conversation: string, sequence: number): Generator<ChatEvent> {
    for (const row of this.selectBefore.iterate(conversation, sequence)) yield eventOf(conversation, row);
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
    for (const { branch, after, through } of lineage)
      yield* this.selectEntries.iterate(conversation, branch, after, Math.min(through, sequence));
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
