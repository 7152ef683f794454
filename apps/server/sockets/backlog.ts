import type { Attach, Page } from '../../../libs/contracts/index.js';
import {
  DEFAULT_PAGE_ENTRIES,
  openRecords,
  placeAfter,
  readPage,
  type AddressedRecord,
  type Conversation,
  type ConversationReadModel,
  type RecordPlace,
  type Revised,
  type SerialisedEvent,
} from '../../../libs/conversations/index.js';
import { cursorError } from '../../../libs/event-sourcing/index.js';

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
    private readonly readModel: ConversationReadModel,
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
    // A returning client is also owed the records that closed while it was away. All that changed come in their order.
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
    const latest = this.readModel.latest(id) ?? this.start;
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
