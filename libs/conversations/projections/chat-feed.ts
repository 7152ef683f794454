import { EventLog, type Position } from '../../event-log/index.js';
import { idOf, onEvery, Projection, ReadModel, type StoredDecision } from '../../event-sourcing/index.js';
import { conversationStreams } from '../domain/decider.js';
import { isStreamedText, type StreamedText } from '../domain/state/events.js';
import type { ConversationStep, Revised } from './conversations.js';
import type { Feed } from './feed/feed-writer.js';
import { feedAfter } from './feed/feed.js';
import type { AddressedRecord } from './feed/records.js';
import { EventTable, LazilySerialised, type SerialisedEvent } from './tables/event-table.js';
import { FeedTable, HeldFeed } from './tables/feed-table.js';
import { ImportTables } from './tables/import-tables.js';
import { RecordTable } from './tables/record-table.js';
import { Watchers } from './watchers.js';

export interface ConversationChange extends Revised {
  records: AddressedRecord[];
  events: SerialisedEvent[];
  /** True when it only adds streamed text, which no guard or listing depends on. */
  minor: boolean;
}

/** CHAT-01's view of each conversation: its chat events, from which pages are read, and its records. */
@Projection({
  name: 'chat-feed',
  version: 4,
  tables: RecordTable.SQL + EventTable.SQL + ImportTables.SQL + FeedTable.SQL,
  stopsStreams: true,
})
export class ChatFeed extends ReadModel<ConversationChange> {
  private readonly feeds = new FeedTable(this.sql, this.status.store);
  readonly records = new RecordTable(this.sql);
  readonly events = new EventTable(this.sql, (id) => this.feeds.streaming.get(id)?.run);
  readonly imports = new ImportTables(this.sql);
  readonly reads = [
    onEvery(conversationStreams, (step) => (step.isMinor ? this.stream(step) : this.write(step))),
  ];
  private readonly watchers = new Watchers(this.changes, ({ conversation }) => conversation.id);
  readonly changesOf = this.watchers.changesOf;

  of(id: string): Feed {
    return this.feeds.find(id).feed;
  }

  override canWait({ stored, last }: StoredDecision): boolean {
    return stored.every(isStreamedText) && !this.watchers.isWatched(idOf(last.stream));
  }

  override recall(log: EventLog, through: Position): Promise<void> {
    return this.feeds.recall(log, through);
  }

  /** The whole text of the tool result at a place in an import. */
  importedResult(id: string, place: number): string | undefined {
    const last = this.imports.messageAt(id, place)?.sequence;
    if (last === undefined) return undefined;
    let text = '';
    for (const { content, part } of this.events.before(id, last + 1)) {
      text = content.map((block) => (block.type === 'tool-result' ? block.text : '')).join('') + text;
      if (part === 0) break;
    }
    return text;
  }

  private write(step: ConversationStep): void {
    const { id, state: conversation, head } = step;
    const { revision } = head;
    const earlier = this.feeds.at(id, revision - step.events.length);
    if (earlier.run.deltas.length > 0) this.events.writeRun(id, earlier.revision, earlier.run);
    const written = feedAfter(earlier.feed, step, step.at);
    const { feed, records } = written;
    this.feeds.keep(id, HeldFeed.at(revision, feed, conversation.binding.controllerGeneration));
    this.records.write(id, revision, records);
    const events = this.events.write(written, conversation, step.events, head);
    if (conversation.imported) this.imports.write(id, step.events, feed.sequence);
    this.publish({ conversation, revision, records, events, minor: false });
  }

  private stream(step: ConversationStep): void {
    const { id, state: conversation, at } = step;
    const { revision } = step.head;
    const earlier = this.feeds.at(id, revision - step.events.length);
    const held = (step.events as StreamedText[]).reduce((before, event) => before.with(event, at), earlier);
    const { run } = held;
    if (held.isFull) this.events.writeRun(id, revision, run);
    this.feeds.keep(id, held.isFull ? HeldFeed.at(revision, held.feed, run.controllerGeneration) : held);

    const first = run.sequence + earlier.run.deltas.length;
    const events = step.events.map(
      (_, index) =>
        new LazilySerialised(first + index, () => feedAfter(earlier.feed, step, at).announced[index]?.event),
    );
    this.publish({ conversation, revision, records: [], events, minor: true });
  }
}
