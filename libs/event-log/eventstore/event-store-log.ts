import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import {
  BACKWARDS,
  END,
  FORWARDS,
  jsonEvent,
  WrongExpectedVersionError,
  type JSONType,
  type ReadPosition,
} from '@eventstore/db-client';
import { isUserStream, requireAppendable } from '../append-rules.js';
import { BATCH_EVENTS } from '../batch-limits.js';
import {
  BEFORE_FIRST_EVENT,
  NO_STREAM,
  RevisionConflict,
  type EventLog,
  type NewEvent,
  type Position,
  type ReadOptions,
  type StoredEvent,
} from '../event-log.js';
import { requireReadable, UnreadableEvent } from '../unreadable.js';
import { Connection, pauseMs, type Patience } from './connection.js';
import { COPY_STREAM, type CopyNote } from './copy-note.js';
import { readPage, SMALL_BUFFER } from './read-page.js';
import { toStoredEvent, type Recorded } from './recorded-event.js';
import { parseServerUrl } from './server-url.js';
import { subscribe } from './subscription.js';

export interface EventStoreOptions extends Patience {
  /** How long each attempt at the first contact may take. */
  connectMs: number;
}

/** The server gives a write 4 s before it reports a timeout itself. The pauses add up to 5 s, for an election. */
const DEFAULTS: EventStoreOptions = { connectMs: 2500, answerMs: 5000, attempts: 6, retryMs: 200 };
const CONNECT_ATTEMPTS = 3;

export class EventStoreLog implements EventLog {
  /** Spares `head` from reading back through the same foreign events at every call. */
  private lastScan?: { from: bigint; head: Position };

  private copyNote?: CopyNote;

  private constructor(
    readonly address: string,
    private readonly connection: Connection,
    private readonly patience: Patience,
  ) {}

  static async connect(url: string, options: Partial<EventStoreOptions> = {}): Promise<EventStoreLog> {
    const { connectMs, ...patience } = { ...DEFAULTS, ...options };
    const server = parseServerUrl(url);
    const log = new EventStoreLog(server.address, new Connection(server), patience);
    try {
      await log.pageBefore(END, 1, { ...patience, answerMs: connectMs, attempts: CONNECT_ATTEMPTS });
      await log.readCopyNote();
      return log;
    } catch (error) {
      await log.close();
      throw error;
    }
  }

  /** Set if the log began as a copy of an embedded one. */
  get copy(): CopyNote | undefined {
    return this.copyNote;
  }

  async append(stream: string, expectedRevision: number, events: NewEvent[]): Promise<Position> {
    requireAppendable(stream, expectedRevision, events);
    return this.write(stream, expectedRevision, events);
  }

  /** The events follow one another in one stream, and keep their positions. */
  async appendCopies(events: StoredEvent[]): Promise<void> {
    const [first] = events;
    if (!first) return;
    const copies = events.map((event) => ({
      ...event,
      metadata: { ...event.metadata, copiedPosition: event.position },
    }));
    await this.write(first.stream, first.revision - 1, copies);
  }

  async noteCopy(data: Omit<CopyNote, 'offset'>): Promise<void> {
    const note = { id: randomUUID(), type: 'copy-noted', data, metadata: {} };
    await this.write(COPY_STREAM, this.copyNote ? 0 : NO_STREAM, [note]);
    await this.readCopyNote();
  }

  async *read(
    stream: string,
    { from, backwards = false, limit = Infinity }: ReadOptions = {},
  ): AsyncGenerator<StoredEvent> {
    if (!isUserStream(stream)) return;
    let next = backwards ? (from ?? Infinity) : Math.max(from ?? 0, 0);
    let left = limit;
    // Only an empty page ends the read: a short one may have been cut off by a server that is stopping.
    while (left > 0 && next >= 0) {
      const page = await this.pageOfStream(stream, next, backwards, Math.min(left, BATCH_EVENTS));
      if (page.length === 0) return;
      left -= page.length;
      for (const recorded of page) {
        next = Number(recorded.revision) + (backwards ? -1 : 1);
        yield requireStoredEvent(recorded);
      }
    }
  }

  async *follow(after: Position, signal: AbortSignal): AsyncGenerator<StoredEvent[]> {
    let position = after;
    let failures = 0;
    const following = (): boolean => !signal.aborted && !this.connection.closed;
    while (following()) {
      const interrupt = new AbortController();
      const abort = (): void => interrupt.abort();
      signal.addEventListener('abort', abort);
      const attempt = this.connection.subscription(interrupt);
      const pause = (): Promise<unknown> =>
        sleep(pauseMs(this.patience, ++failures), undefined, interrupt).catch(() => nextTurn());
      try {
        for await (const batch of subscribe(attempt, position, this.copyNote, this.patience.answerMs)) {
          if (!following()) return;
          position = batch.at(-1)?.position ?? position;
          failures = 0;
          yield batch;
        }
        await pause();
      } catch (error) {
        this.connection.recoverFrom(error, attempt.client);
        await pause();
      } finally {
        signal.removeEventListener('abort', abort);
        abort();
      }
    }
  }

  async head(): Promise<Position> {
    // The newest event is nearly always Decklog's, and may be large, so it is fetched alone.
    let page = await this.pageBefore(END, 1);
    const from = page[0]?.position.commit;
    if (from === undefined) return BEFORE_FIRST_EVENT;
    let head = this.newestIn(page);
    for (let oldest = page.at(-1); head === undefined && oldest; oldest = page.at(-1)) {
      page = await this.pageBefore(oldest.position, BATCH_EVENTS);
      head = this.newestIn(page);
    }
    this.lastScan = { from, head: head ?? BEFORE_FIRST_EVENT };
    return this.lastScan.head;
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private write(
    stream: string,
    expectedRevision: number,
    events: (Omit<NewEvent, 'metadata'> & { metadata: object })[],
  ): Promise<Position> {
    const proposed = events.map(({ id, type, data, metadata }) =>
      jsonEvent({ id, type, data: data as JSONType, metadata: { ...metadata } }),
    );
    const expected = expectedRevision === NO_STREAM ? 'no_stream' : BigInt(expectedRevision);
    return this.connection.request(this.patience, async ({ client, options }) => {
      try {
        const { position } = await client.appendToStream(stream, proposed, {
          ...options,
          expectedRevision: expected,
        });
        if (!position) throw new Error('the answer to an append had no position');
        return Number(position.commit);
      } catch (error) {
        throw error instanceof WrongExpectedVersionError
          ? new RevisionConflict(stream, expectedRevision)
          : error;
      }
    });
  }

  private async readCopyNote(): Promise<void> {
    const [last] = await this.pageOfStream(COPY_STREAM, Infinity, true, 1);
    this.copyNote = last && {
      ...(last.data as Omit<CopyNote, 'offset'>),
      offset: Number(last.position.commit),
    };
  }

  private newestIn(newestFirst: Recorded[]): Position | undefined {
    for (const recorded of newestFirst) {
      const stored = toStoredEvent(recorded);
      if (stored) return stored.position;
      if (recorded.position.commit === this.lastScan?.from) return this.lastScan.head;
    }
    return undefined;
  }

  private pageBefore(
    fromPosition: ReadPosition,
    maxCount: number,
    patience = this.patience,
  ): Promise<Recorded[]> {
    return this.connection.request(patience, ({ client, options, signal }) =>
      readPage(
        client.readAll({ ...options, fromPosition, direction: BACKWARDS, maxCount }, SMALL_BUFFER),
        signal,
      ),
    );
  }

  private pageOfStream(
    stream: string,
    from: number,
    backwards: boolean,
    maxCount: number,
  ): Promise<Recorded[]> {
    const fromRevision = from === Infinity ? END : BigInt(from);
    const direction = backwards ? BACKWARDS : FORWARDS;
    return this.connection.request(this.patience, ({ client, options, signal }) =>
      readPage(
        client.readStream(stream, { ...options, fromRevision, direction, maxCount }, SMALL_BUFFER),
        signal,
      ),
    );
  }
}

/** Skipping it would leave a writer for ever one revision behind the stream. */
function requireStoredEvent(recorded: Recorded): StoredEvent {
  const stored = toStoredEvent(recorded);
  if (stored) return requireReadable(stored);
  const place = { stream: recorded.streamId, revision: Number(recorded.revision) };
  throw new UnreadableEvent(place, 'was not written by Decklog');
}
