import { filter, firstValueFrom, map, Observable, startWith, type Subscriber } from 'rxjs';
import type { EventLog } from '../../event-log/index.js';
import {
  StreamProjection,
  type ProjectedStep,
  type ReadModelDatabase,
  type ReadModelSchema,
} from '../../event-sourcing/index.js';
import { conversationStreams } from '../conversation-streams.js';
import type { Conversation } from '../conversation.js';
import type { ConversationEvent } from '../events.js';
import { isStreamedText } from '../messages/message-events.js';
import { changedRecords, withRequestedStops, type AddressedRecord } from '../records/held-records.js';
import { CheckoutTable } from './checkout-table.js';
import { EventTable, type SerialisedEvent } from './event-table.js';
import { ImportTables } from './import-tables.js';
import { ListingTable, type ListingChange } from './listing-table.js';
import { RecordTable } from './record-table.js';

export const conversationSchema: ReadModelSchema = {
  name: 'conversations',
  version: 10,
  sql: RecordTable.SQL + EventTable.SQL + ListingTable.SQL + CheckoutTable.SQL + ImportTables.SQL,
};

/** A conversation at one revision of its stream. */
export interface Revised {
  conversation: Conversation;
  revision: number;
}

export interface ConversationChange extends Revised {
  records: AddressedRecord[];
  events: SerialisedEvent[];
  listings: ListingChange[];
  /** True when it only adds streamed text, which no guard, duty or listing depends on. */
  minor: boolean;
}

/** A decision that is more than streamed text, given to another read model in the transaction that writes it. */
export interface ConversationStep {
  before: Conversation | null;
  after: Conversation;
  events: ConversationEvent[];
  position: number;
  at: string;
}

export class ConversationReadModel {
  readonly records: RecordTable;
  readonly events: EventTable;
  readonly listings: ListingTable;
  readonly checkouts: CheckoutTable;
  readonly imports: ImportTables;
  readonly projection: StreamProjection<Conversation | null, ConversationEvent, ConversationChange>;
  private readonly watchers = new Map<string, Set<Subscriber<ConversationChange>>>();

  constructor(
    log: EventLog,
    database: ReadModelDatabase,
    private readonly derive?: (step: ConversationStep) => void,
  ) {
    this.records = new RecordTable(database);
    this.events = new EventTable(database);
    this.listings = new ListingTable(database);
    this.checkouts = new CheckoutTable(database);
    this.imports = new ImportTables(database);
    this.projection = new StreamProjection(log, database, conversationStreams, {
      write: (step) => this.write(step),
      isMinor: isStreamedText,
    });
    this.projection.changes.subscribe((change) => {
      for (const watcher of this.watchers.get(change.conversation.id) ?? []) watcher.next(change);
    });
  }

  latest(id: string): Revised | undefined {
    const folded = this.projection.latest(id);
    return folded?.state ? { conversation: folded.state, revision: folded.head.revision } : undefined;
  }

  /** The whole text of the tool result at a place in an import. */
  importedResult(id: string, place: number): string | undefined {
    const last = this.imports.sequenceAt(id, place);
    if (last === undefined) return undefined;
    let text = '';
    for (const { content, part } of this.events.before(id, last + 1)) {
      text = content.map((block) => (block.type === 'tool-result' ? block.text : '')).join('') + text;
      if (part === 0) break;
    }
    return text;
  }

  /** Costs nothing for a change to another conversation, as a filter on all changes would. */
  changesOf(id: string): Observable<ConversationChange> {
    return new Observable((subscriber) => {
      const watchers = this.watchers.get(id) ?? new Set();
      this.watchers.set(id, watchers.add(subscriber));
      return () => {
        watchers.delete(subscriber);
        if (watchers.size === 0) this.watchers.delete(id);
      };
    });
  }

  until(id: string, holds: (conversation: Conversation) => boolean): Promise<Conversation> {
    const states = this.changesOf(id).pipe(
      startWith(this.latest(id)),
      map((revised) => revised?.conversation),
    );
    return firstValueFrom(
      states.pipe(
        filter((conversation) => conversation !== undefined),
        filter(holds),
      ),
    );
  }

  private write({
    id,
    before,
    after,
    state,
    events,
    head,
    position,
    at,
  }: ProjectedStep<Conversation | null, ConversationEvent>): ConversationChange {
    if (!after || !state)
      throw new Error(`The stream of conversation ${id} does not begin with its creation.`);
    const { revision } = head;
    const minor = events.every(isStreamedText);
    const records = minor ? [] : changedRecords(before, after);
    this.records.write(id, revision, events, records);
    const announced = this.events.write(after, events, head);
    if (after.imported) this.imports.write(after, events);
    const listings = minor ? [] : this.listings.write({ before, after, state, records, revision, position });
    if (!minor) this.checkouts.write({ before, after, events, position, at });
    if (!minor) this.derive?.({ before, after, events, position, at });
    return {
      conversation: state,
      revision,
      records: withRequestedStops(records),
      events: announced,
      listings,
      minor,
    };
  }
}
