import { DEFAULT_PAGE_ENTRIES, type Attach, type Page } from '../../../contracts/index.js';
import { cursorError } from '../../../event-sourcing/index.js';
import type { Conversation } from '../../domain/conversation.js';
import { openRecords, type AddressedRecord } from '../../domain/records/held-records.js';
import { ChatFeed } from '../../projections/chat-feed.js';
import { Conversations, type Revised } from '../../projections/conversations.js';
import type { SerialisedEvent } from '../../projections/event-table.js';
import { readPage } from '../../projections/pages.js';
import { placeAfter, type RecordPlace } from '../../projections/record-table.js';

/** What an observer is sent in one go: a live decision, or a stretch of what it has missed. */
export interface Batch extends Revised {
  records: AddressedRecord[];
  events: SerialisedEvent[];
  minor: boolean;
  page?: Page;
  /** Not set on a live decision, whose records are all that changed through its revision. */
  missed?: true;
}

export function requireResumable({ transcript }: Conversation, { streamEpoch, after = 0 }: Attach): void {
  if (streamEpoch !== undefined && streamEpoch !== transcript.streamEpoch)
    throw cursorError('cursor-foreign');
  if (after > transcript.sequence) throw cursorError('cursor-future');
}

/** How far one observer has been served, and what the read models hold beyond that. */
export class Backlog {
  private opening: Batch | undefined;
  private place: RecordPlace;
  private sequence: number;

  constructor(
    private readonly readModel: ChatFeed,
    private readonly conversations: Conversations,
    private readonly actor: string,
    private readonly start: Revised,
    after: number | undefined,
  ) {
    const { conversation, revision } = start;
    const open = openRecords(conversation);
    if (after === undefined) {
      const { page } = readPage(readModel, conversation, {
        actor,
        cursor: null,
        limit: DEFAULT_PAGE_ENTRIES,
      });
      this.opening = { ...start, records: open, page, events: [], minor: false };
      this.place = placeAfter(revision);
      this.sequence = page.throughSequence;
      return;
    }
    // A returning client also needs the records that closed while it was away. All that changed come in their order.
    const seen = readModel.events.placeOf(conversation.id, after)?.revision ?? -1;
    const unchanged = open.filter(
      ({ record }) =>
        (readModel.records.find(conversation.id, record.kind, record.id)?.revision ?? seen) <= seen,
    );
    this.opening = { ...start, records: unchanged, events: [], minor: true };
    this.place = placeAfter(seen);
    this.sequence = after;
  }

  /** Records go first, so that none comes later than the event that announces it. */
  read(): Batch | undefined {
    const { opening } = this;
    this.opening = undefined;
    if (opening) return { ...opening, missed: true };

    const { id } = this.start.conversation;
    const latest = this.conversations.revised(id) ?? this.start;
    const records = this.readModel.records.changedAfter(id, this.actor, this.place);
    if (records.length > 0) {
      this.place = records.at(-1) ?? this.place;
      return { ...latest, records, events: [], minor: false, missed: true };
    }
    const events = this.readModel.events.after(id, this.sequence);
    return events.length > 0 ? { ...latest, records: [], events, minor: false, missed: true } : undefined;
  }

  markServed({ revision, events, missed }: Batch): void {
    if (!missed) this.place = placeAfter(revision);
    this.sequence = events.at(-1)?.sequence ?? this.sequence;
  }
}
