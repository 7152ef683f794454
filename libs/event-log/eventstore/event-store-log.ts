import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { WrongExpectedVersionError } from '@eventstore/db-client';
import { endOfTurn } from '../end-of-turn.js';
import {
  BATCH_BYTES,
  BATCH_EVENTS,
  isUserStream,
  MAX_APPEND_BYTES,
  NO_STREAM,
  requireAppendable,
  RevisionConflict,
  type EventLog,
  type NewEvent,
  type Position,
  type ReadOptions,
  type StoredEvent,
} from '../event-log.js';
import { requireReadable, UnreadableEvent } from '../unreadable.js';
import { Connection, pauseMs, type Patience } from './connection.js';
import { membersOf, scavenge, tombstone } from './erasure.js';
import { COPY_STREAM, Frontier, offsetToFollowFrom, OwnStreams, type CopyNote } from './frontier.js';
import type { Link } from './link.js';
import { appendTo, readNewest, readStream, subscribeTo, type Proposed, type Recorded } from './messages.js';
import { parseServerUrl, type ServerUrl } from './server-url.js';
import { batchesOf } from './subscription.js';

export interface EventStoreOptions extends Patience {
  /** How long each attempt at the first contact may take. */
  connectMs: number;
}

/** The server gives a write 4 s before it reports a timeout itself. The pauses add up to 5 s, for an election. */
const DEFAULTS: EventStoreOptions = { connectMs: 2500, answerMs: 5000, attempts: 6, retryMs: 200 };
/** A wrong address should fail soon, but a start must outlast an election. */
const CONNECT_ATTEMPTS = { node: 3, cluster: 10 };

export class EventStoreLog implements EventLog {
  readonly address: string;
  private readonly own: OwnStreams;
  private readonly frontier: Frontier;
  private readonly connection: Connection;
  private copyNote?: CopyNote;

  private constructor(
    private readonly url: ServerUrl,
    private readonly patience: Patience,
  ) {
    this.address = url.address;
    this.own = new OwnStreams(url.namespace);
    this.frontier = new Frontier(this.own);
    this.connection = new Connection(url, async (link, answerMs) => {
      // This shows that the node leads, and that the user may read all streams.
      await link.readOne(readNewest(), answerMs);
      await this.frontier.requireContinued(link, answerMs);
    });
  }

  static async connect(url: string, options: Partial<EventStoreOptions> = {}): Promise<EventStoreLog> {
    const { connectMs, ...patience } = { ...DEFAULTS, ...options };
    const server = parseServerUrl(url);
    const log = new EventStoreLog(server, patience);
    const attempts = CONNECT_ATTEMPTS[server.isCluster ? 'cluster' : 'node'];
    try {
      await log.readCopyNote({ ...patience, answerMs: connectMs, attempts });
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
    this.own.requireFollowed(stream);
    const offset = await this.write(stream, expectedRevision, events);
    const { id } = events.at(-1) as NewEvent;
    const revision = expectedRevision + events.length;
    this.frontier.advance({ id, stream: this.own.nameOf(stream), revision, offset }, offset);
    await endOfTurn();
    return offset;
  }

  /** The events follow one another in one stream, and keep their positions. */
  async appendCopies(events: StoredEvent[]): Promise<void> {
    const [first] = events;
    if (!first) return;
    this.own.requireFollowed(first.stream);
    const copies = events.map((event) => ({
      ...event,
      metadata: { ...event.metadata, copiedPosition: event.position },
    }));
    await this.write(first.stream, first.revision - 1, copies);
  }

  async noteCopy(data: Omit<CopyNote, 'offset'>): Promise<void> {
    // Erased events have used up positions, so the copy can take fewer bytes than its last position.
    for (let offset = await this.newestOffset(); offset < (data.through ?? 0);) {
      const padding = { padding: ' '.repeat(Math.min((data.through ?? 0) - offset, MAX_APPEND_BYTES)) };
      const event = { id: randomUUID(), type: 'copy-padded', data: padding, metadata: {} };
      offset = await this.write(`${COPY_STREAM}-${event.id}`, NO_STREAM, [event]);
    }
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
      const page = await this.pageOf(stream, next, Math.min(left, BATCH_EVENTS), backwards);
      if (page.length === 0) return;
      left -= page.length;
      for (const recorded of page) {
        const { revision } = recorded;
        next = revision + (backwards ? -1 : 1);
        const event = this.own.eventOf(recorded);
        // Skipping it would leave a writer for ever one revision behind the stream.
        if (!event) throw new UnreadableEvent({ stream, revision }, 'was not written by Decklog');
        yield requireReadable(event);
      }
    }
  }

  async *follow(after: Position, stop: AbortSignal): AsyncGenerator<StoredEvent[]> {
    const { connection, patience } = this;
    const signal = AbortSignal.any([stop, connection.closed]);
    const isOver = (): boolean => signal.aborted;
    let position = after;
    for (let failures = 1; !isOver(); failures++) {
      let link: Link | undefined;
      try {
        link = await connection.link(patience);
        for await (const batch of this.subscribe(link, position, signal)) {
          if (isOver()) return;
          position = batch.at(-1)?.position ?? position;
          failures = 1;
          yield batch;
        }
      } catch (error) {
        if (!isOver()) connection.recoverFrom(error, link, failures >= patience.attempts);
      }
      await sleep(pauseMs(patience, failures), undefined, { signal }).catch(() => undefined);
    }
  }

  head(): Promise<Position> {
    return this.connection.request(this.patience, (link) => this.frontier.head(link, this.patience.answerMs));
  }

  /** A tombstone, unlike a plain deletion, lets a scavenge take a stream's last event too. */
  async erase(streams: string[]): Promise<void> {
    const { connection, patience, url } = this;
    const names = streams.map((stream) => this.own.nameOf(stream));
    for (const name of names) await connection.request(patience, (link) => tombstone(link, name, patience));
    const members = url.isCluster
      ? await connection.request(patience, (link) => membersOf(link, patience))
      : [];
    // One at a time, since a scavenge slows its node.
    for (const node of new Set([...url.address.split(','), ...members]))
      await scavenge(url, node, names, patience, connection.closed);
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private subscribe(link: Link, after: Position, signal: AbortSignal): AsyncIterable<StoredEvent[]> {
    const { frontier } = this;
    const from = frontier.shortcutFrom(after) ?? offsetToFollowFrom(after, this.copyNote);
    return batchesOf(link.call(subscribeTo(this.own.prefixes, from)), {
      take(recorded) {
        const event = link.dropped.aborted ? undefined : frontier.see(recorded);
        return event && event.position > after ? event : undefined;
      },
      reach: (offset) => link.dropped.aborted || frontier.pass(from, offset),
      confirmWithinMs: this.patience.answerMs,
      signal,
    });
  }

  private write(stream: string, expectedRevision: number, events: Proposed[]): Promise<number> {
    const request = appendTo(this.own.nameOf(stream), expectedRevision, events);
    return this.connection.request(this.patience, (link) =>
      link.append(request, this.patience.answerMs).catch((error: unknown) => {
        throw error instanceof WrongExpectedVersionError
          ? new RevisionConflict(stream, expectedRevision)
          : error;
      }),
    );
  }

  private async newestOffset(): Promise<number> {
    const { patience } = this;
    const newest = await this.connection.request(patience, (link) =>
      link.readOne(readNewest(), patience.answerMs),
    );
    return newest?.offset ?? 0;
  }

  private async readCopyNote(patience = this.patience): Promise<void> {
    const [last] = await this.pageOf(COPY_STREAM, Infinity, 1, true, patience);
    this.copyNote = last && { ...(JSON.parse(last.data.toString()) as CopyNote), offset: last.offset };
  }

  /** Takes one batch and ends the call, so that a slow reader holds nothing open on the server. */
  private pageOf(
    stream: string,
    from: number,
    count: number,
    backwards: boolean,
    patience = this.patience,
  ): Promise<Recorded[]> {
    const request = readStream(this.own.nameOf(stream), from, count, backwards);
    return this.connection.request(patience, async (link) => {
      const page: Recorded[] = [];
      let bytes = 0;
      await link.read(request, patience.answerMs, (event) => {
        page.push(event);
        bytes += event.data.length + event.metadata.length;
        return bytes < BATCH_BYTES ? 'more' : 'enough';
      });
      return page;
    });
  }
}
