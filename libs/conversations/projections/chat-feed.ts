import { LRUCache } from 'lru-cache';
import { CACHED_STREAMS, onEvery, Projection, ReadModel } from '../../event-sourcing/index.js';
import { conversationStreams } from '../domain/decider.js';
import { changesById, type ConversationStep, type Revised } from './conversations.js';
import type { Feed } from './feed/feed-writer.js';
import { EMPTY_FEED, feedAfter } from './feed/feed.js';
import type { AddressedRecord } from './feed/records.js';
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
  version: 3,
  tables: `${RecordTable.SQL}${EventTable.SQL}${ImportTables.SQL}
    CREATE TABLE conversation_feeds (conversation TEXT PRIMARY KEY, json TEXT NOT NULL);`,
  stopsStreams: true,
})
export class ChatFeed extends ReadModel<ConversationChange> {
  readonly records = new RecordTable(this.sql);
  readonly events = new EventTable(this.sql);
  readonly imports = new ImportTables(this.sql);
  readonly reads = [onEvery(conversationStreams, (step) => this.write(step))];
  readonly changesOf = changesById(this.changes, ({ conversation }) => conversation.id);
  /** Spares streamed text a read. The revision tells of one that a failed transaction left. */
  private readonly recent = new LRUCache<string, { revision: number; feed: Feed }>({ max: CACHED_STREAMS });

  /** Streamed text changes only the sequence, so it stores no feed. */
  of(id: string): Feed {
    const sql = `SELECT json, (SELECT coalesce(max(sequence), 0) FROM conversation_events WHERE conversation = :id) AS sequence
      FROM conversation_feeds WHERE conversation = :id`;
    const row = this.sql.get<{ json: string; sequence: number }>(sql, { id });
    return row ? { ...(JSON.parse(row.json) as Feed), sequence: row.sequence } : EMPTY_FEED;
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
    const { id, state: conversation, head, isMinor: minor } = step;
    const { revision } = head;
    const recent = this.recent.get(id);
    const earlier = recent?.revision === revision - step.events.length ? recent.feed : this.of(id);
    const written = feedAfter(earlier, step, step.at);
    const { feed, records } = written;
    this.recent.set(id, { revision, feed });
    if (!minor) this.sql.run('REPLACE INTO conversation_feeds VALUES (?, ?)', id, JSON.stringify(feed));
    this.records.write(id, revision, records);
    const events = this.events.write(written, conversation, step.events, head);
    if (conversation.imported) this.imports.write(id, step.events, feed.sequence);
    this.publish({ conversation, revision, records, events, minor });
  }
}
