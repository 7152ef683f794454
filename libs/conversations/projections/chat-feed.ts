import { Observable, type Subscriber } from 'rxjs';
import { onEvery, Projection, ProjectionStatus, ReadModel } from '../../event-sourcing/index.js';
import { conversationStreams } from '../domain/decider.js';
import { changedRecords, withRequestedStops, type AddressedRecord } from './feed/records.js';
import type { ConversationStep, Revised } from './conversations.js';
import { EventTable, type SerialisedEvent } from './tables/event-table.js';
import { ImportTables } from './tables/import-tables.js';
import { RecordTable } from './tables/record-table.js';

export interface ConversationChange extends Revised {
  records: AddressedRecord[];
  events: SerialisedEvent[];
  /** True when it only adds streamed text, which no guard or listing depends on. */
  minor: boolean;
}

/** CHAT-01's view of each conversation: its chat events, from which pages are read, and its records. */
@Projection({
  name: 'chat-feed',
  version: 1,
  tables: RecordTable.SQL + EventTable.SQL + ImportTables.SQL,
  stopsStreams: true,
})
export class ChatFeed extends ReadModel<ConversationChange> {
  readonly records = new RecordTable(this.sql);
  readonly events = new EventTable(this.sql);
  readonly imports = new ImportTables(this.sql);
  readonly reads = [onEvery(conversationStreams, (step) => this.write(step))];
  private readonly watchers = new Map<string, Set<Subscriber<ConversationChange>>>();

  constructor(status: ProjectionStatus) {
    super(status);
    this.changes.subscribe((change) => {
      for (const watcher of this.watchers.get(change.conversation.id) ?? []) watcher.next(change);
    });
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

  private write({ id, before, after, state, events: decided, head, isMinor: minor }: ConversationStep): void {
    const { revision } = head;
    const records = minor ? [] : changedRecords(before, after);
    this.records.write(id, revision, decided, records);
    const events = this.events.write(after, decided, head);
    if (after.imported) this.imports.write(after, decided);
    this.publish({ conversation: state, revision, records: withRequestedStops(records), events, minor });
  }
}
