import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Database } from 'better-sqlite3';
import { requireAppendable } from '../append-rules.js';
import {
  LogDiverged,
  type EventLog,
  type NewEvent,
  type Position,
  type ReadOptions,
  type StoredEvent,
} from '../event-log.js';
import { LogClosed } from '../log-closed.js';
import { requireReadable } from '../unreadable.js';
import { EventTable, type Append, type Commit } from './event-table.js';
import { FileWatch } from './file-watch.js';
import { Follower } from './follower.js';
import { openLogFile, storageFailure } from './log-file.js';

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
  private newest?: StoredEvent;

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
      const batch = this.useIfContinued(() => this.table.batchOfStream(stream, next, backwards, left));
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
          follower.takeAfter(position) ?? this.useIfContinued(() => this.table.batchAfter(position));
        const last = batch.at(-1);
        if (last) {
          position = last.position;
          this.see(last);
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
    return new Promise((resolve) => resolve(this.useIfContinued(() => this.table.head())));
  }

  close(): Promise<void> {
    this.commitWaiting();
    this.database.close();
    for (const follower of this.followers) follower.hand([]);
    return Promise.resolve();
  }

  private commitWaiting(): void {
    const group = this.waiting;
    if (group.length === 0) return;
    this.waiting = [];
    let commit: Commit;
    try {
      commit = this.useIfContinued(() => this.table.commit(group));
      this.watch.noteOwnWrite();
      this.see(commit.written.at(-1));
    } catch (error) {
      for (const { reject } of group) reject(error as Error);
      return;
    }
    commit.outcomes.forEach((outcome, index) => {
      if (typeof outcome === 'number') group[index]?.resolve(outcome);
      else group[index]?.reject(outcome);
    });
    for (const follower of this.followers) follower.hand(commit.written);
  }

  private see(event: StoredEvent | undefined): void {
    if (event && event.position > (this.newest?.position ?? 0)) this.newest = event;
  }

  private useIfContinued<Result>(work: () => Result): Result {
    return this.use(() => {
      const { newest } = this;
      if (this.watch.isReplaced() || (newest && !this.table.holds(newest))) throw new LogDiverged();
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
