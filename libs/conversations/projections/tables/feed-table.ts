import {
  EventLog,
  NO_STREAM,
  passOverUnreadable,
  StreamCache,
  type Position,
} from '../../../event-log/index.js';
import { decodeEvent, Sql, streamName, type Store } from '../../../event-sourcing/index.js';
import { conversationStreams } from '../../domain/decider.js';
import { isStreamedText, type StreamedText } from '../../domain/state/events.js';
import type { Feed } from '../feed/feed-writer.js';
import { EMPTY_FEED } from '../feed/feed.js';
import { deltaOf, type DeltaRun } from './deltas.js';

/** A run is written once it has this much text, counting each delta as some more than its own. */
const MAX_RUN_SIZE = 16_000;
const SIZE_OF_A_DELTA = 100;

/** A feed's row, and the streamed text that has come since. */
export class HeldFeed {
  constructor(
    private readonly row: { revision: number; feed: Feed },
    readonly run: DeltaRun,
    private readonly size = 0,
  ) {}

  static at(revision: number, feed: Feed, controllerGeneration: number): HeldFeed {
    return new HeldFeed(
      { revision, feed },
      { sequence: feed.sequence + 1, controllerGeneration, deltas: [] },
    );
  }

  get revision(): number {
    return this.row.revision + this.run.deltas.length;
  }

  get feed(): Feed {
    return { ...this.row.feed, sequence: this.row.feed.sequence + this.run.deltas.length };
  }

  get isFull(): boolean {
    return this.size >= MAX_RUN_SIZE;
  }

  with(event: StreamedText, at: string): HeldFeed {
    const { sequence, controllerGeneration, deltas } = this.run;
    const run = {
      sequence,
      controllerGeneration,
      deltas: [...deltas, deltaOf(event, at, this.row.feed.openings)],
    };
    return new HeldFeed(this.row, run, this.size + SIZE_OF_A_DELTA + event.text.length);
  }
}

interface FeedRow {
  conversation: string;
  revision: number;
  generation: number;
  json: string;
}

/**
 * The feed of each conversation. A row for each delta would be most of what a server writes, whether or not anybody is
 * watching. So the latest deltas are only in memory and in the log, from which a server that starts reads them again.
 */
export class FeedTable {
  static readonly SQL = `
    CREATE TABLE conversation_feeds (
      conversation TEXT PRIMARY KEY, revision INTEGER NOT NULL, generation INTEGER NOT NULL, streaming INTEGER NOT NULL, json TEXT NOT NULL
    );
    CREATE INDEX conversation_feeds_streaming ON conversation_feeds (conversation) WHERE streaming;`;

  /** Those with deltas that no row has, as of the last commit. */
  readonly streaming = new Map<string, HeldFeed>();
  /** As the open transaction has left them. The revision tells of one that a failed transaction left. */
  private readonly recent = new StreamCache<string, HeldFeed>();

  constructor(
    private readonly sql: Sql,
    private readonly store: Store,
  ) {}

  find(id: string): HeldFeed {
    const held = this.streaming.get(id);
    if (held) return held;
    const row = this.sql.get<FeedRow>('SELECT * FROM conversation_feeds WHERE conversation = ?', id);
    return row ? heldIn(row) : HeldFeed.at(NO_STREAM, EMPTY_FEED, 0);
  }

  /** For the decision that follows a revision. */
  at(id: string, revision: number): HeldFeed {
    const recent = this.recent.get(id);
    const held = recent?.revision === revision ? recent : this.find(id);
    if (held.revision !== revision)
      throw new Error(`The feed stands at revision ${held.revision}, not at ${revision}.`);
    return held;
  }

  keep(id: string, held: HeldFeed): void {
    this.recent.set(id, held);
    const isStreaming = held.run.deltas.length > 0;
    this.store.firstAfterCommit.push(() =>
      isStreaming ? this.streaming.set(id, held) : this.streaming.delete(id),
    );
    if (isStreaming) return;
    const { revision, feed, run } = held;
    const row = [
      id,
      revision,
      run.controllerGeneration,
      Number(feed.openings.length > 0),
      JSON.stringify(feed),
    ];
    this.sql.run('REPLACE INTO conversation_feeds VALUES (?, ?, ?, ?, ?)', row);
  }

  /** It is done before the projection has caught up. A stream that cannot be read now is stopped at its next decision. */
  async recall(log: EventLog, through: Position): Promise<void> {
    const sql = new Sql(this.store.database, this.store);
    const recallOne = async (row: FeedRow): Promise<void> => {
      const stream = streamName(conversationStreams, row.conversation);
      if (this.store.stopped.erased(stream)) return;
      let held = heldIn(row);
      for await (const stored of log.read(stream, { from: row.revision + 1 })) {
        if (stored.position > through || !isStreamedText(stored)) break;
        held = held.with(decodeEvent(conversationStreams, stored) as StreamedText, stored.metadata.at);
        this.streaming.set(row.conversation, held);
      }
    };
    const rows = sql.all<FeedRow>('SELECT * FROM conversation_feeds WHERE streaming');
    await Promise.all(rows.map((row) => recallOne(row).catch(passOverUnreadable)));
  }
}

function heldIn({ revision, json, generation }: FeedRow): HeldFeed {
  return HeldFeed.at(revision, JSON.parse(json) as Feed, generation);
}
