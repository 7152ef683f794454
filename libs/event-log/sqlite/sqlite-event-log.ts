import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Database } from 'better-sqlite3';
import {
  appendSize,
  BATCH_BYTES,
  BATCH_EVENTS,
  LogClosed,
  LogDiverged,
  requireAppendable,
  type EventLog,
  type NewEvent,
  type Position,
  type ReadOptions,
  type StoredEvent,
} from '../event-log.js';
import { requireReadable } from '../unreadable.js';
import { EventTable, type Append } from './event-table.js';
import {
  deleteStreams,
  emptyJournal,
  FileWatch,
  openLogFile,
  rewriteFile,
  storageFailure,
} from './log-file.js';

interface WaitingAppend extends Append {
  resolve: (position: Position) => void;
  reject: (error: Error) => void;
}

export class SqliteEventLog implements EventLog {
  private readonly database: Database;
  private readonly table: EventTable;
  private readonly followers = new Set<Follower>();
  private readonly watch: FileWatch;
  private waiting: WaitingAppend[] = [];
  /** While an erasure rewrites the file, appends wait and reads go on. */
  private rewriting: Promise<void> | undefined;

  constructor(private readonly file: string) {
    this.database = openLogFile(file);
    this.table = this.use(() => new EventTable(this.database));
    this.watch = new FileWatch(this.database);
  }

  append(stream: string, expectedRevision: number, events: NewEvent[]): Promise<Position> {
    return new Promise((resolve, reject) => {
      requireAppendable(stream, expectedRevision, events);
      if (this.waiting.length === 0) setImmediate(() => this.commitWaiting());
      this.waiting.push({ stream, expectedRevision, events, resolve, reject });
    });
  }

  async *read(
    stream: string,
    { from, backwards = false, limit = Infinity }: ReadOptions = {},
  ): AsyncGenerator<StoredEvent> {
    let next = from ?? (backwards ? Number.MAX_SAFE_INTEGER : 0);
    for (let left = limit; left > 0;) {
      const batch = this.useIfInPlace(() => this.table.batchOfStream(stream, next, backwards, left));
      const last = batch.at(-1);
      if (!last) return;
      next = last.revision + (backwards ? -1 : 1);
      left -= batch.length;
      for (const event of batch) yield requireReadable(event);
      if (left > 0) await nextTurn();
    }
  }

  async *follow(after: Position, signal: AbortSignal): AsyncGenerator<StoredEvent[]> {
    const follower = new Follower();
    this.followers.add(follower);
    try {
      for (let position = after; !signal.aborted && this.database.open;) {
        const batch =
          follower.takeAfter(position) ?? this.useIfInPlace(() => this.table.batchAfter(position));
        const last = batch.at(-1);
        if (last) {
          position = last.position;
          yield batch;
        } else {
          await follower.nextCommit(signal);
        }
        // Writers get their answers first, and a long catch-up does not starve every socket.
        await nextTurn();
      }
    } finally {
      this.followers.delete(follower);
    }
  }

  head(): Promise<Position> {
    return new Promise((resolve) => resolve(this.useIfInPlace(() => this.table.head())));
  }

  async erase(streams: string[]): Promise<void> {
    this.table.short.forget();
    this.useIfInPlace(() => deleteStreams(this.database, streams));
    await (this.rewriting = rewriteFile(this.file).finally(() => {
      this.rewriting = undefined;
      this.watch.noteOwnWrite();
      this.commitWaiting();
    }));
    await emptyJournal(this.database);
    this.watch.noteOwnWrite();
  }

  async close(): Promise<void> {
    if (this.rewriting) await Promise.allSettled([this.rewriting]);
    this.commitWaiting();
    this.database.close();
    for (const follower of this.followers) follower.hand([]);
  }

  private commitWaiting(): void {
    const group = this.waiting;
    if (group.length === 0 || this.rewriting) return;
    this.waiting = [];
    try {
      const { outcomes, written } = this.useIfInPlace(() => this.table.commit(group));
      this.watch.noteOwnWrite();
      outcomes.forEach((outcome, index) => {
        if (typeof outcome === 'number') group[index]?.resolve(outcome);
        else group[index]?.reject(outcome);
      });
      for (const follower of this.followers) follower.hand(written);
    } catch (error) {
      for (const { reject } of group) reject(error as Error);
    }
  }

  private useIfInPlace<Result>(work: () => Result): Result {
    return this.use(() => {
      if (!this.rewriting && this.watch.isReplaced()) throw new LogDiverged();
      return work();
    });
  }

  private use<Result>(work: () => Result): Result {
    if (!this.database.open) throw new LogClosed();
    try {
      return work();
    } catch (error) {
      throw storageFailure(this.file, error);
    }
  }
}

/** A commit wakes its own log's followers at once. Polling finds what another connection wrote. */
const POLL_MS = 250;

/** A follower that keeps up is handed what was just committed, and need not read it back. */
class Follower {
  private held: StoredEvent[] = [];
  private heldBytes = 0;
  private wake?: () => void;

  /** Holds at most a batch's bytes, with no gaps. The rest is read from the file. */
  hand(committed: StoredEvent[]): void {
    for (const event of committed) {
      const last = this.held.at(-1);
      if (this.heldBytes >= BATCH_BYTES || (last && event.position !== last.position + 1)) break;
      this.held.push(event);
      this.heldBytes += appendSize([event]);
    }
    this.wake?.();
  }

  takeAfter(position: Position): StoredEvent[] | undefined {
    const batch = this.held[0]?.position === position + 1 ? this.held.splice(0, BATCH_EVENTS) : undefined;
    if (!batch || this.held.length === 0) [this.held, this.heldBytes] = [[], 0];
    return batch;
  }

  nextCommit(signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(poll);
        signal.removeEventListener('abort', wake);
        this.wake = undefined;
        resolve();
      };
      const poll = setTimeout(wake, POLL_MS);
      signal.addEventListener('abort', wake);
      this.wake = wake;
    });
  }
}
