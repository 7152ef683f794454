import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Database } from 'better-sqlite3';
import { requireAppendable } from '../append-rules.js';
import { jsonOf } from '../append-size.js';
import type { EventLog, NewEvent, Position, ReadOptions, StoredEvent } from '../event-log.js';
import { LogClosed } from '../log-closed.js';
import { requireReadable } from '../unreadable.js';
import { EventTable, type Append, type Outcome } from './event-table.js';
import { openLogFile, storageFailure } from './log-file.js';

/** A commit wakes this object's followers at once. Polling finds what another connection wrote. */
const POLL_MS = 250;

interface WaitingAppend extends Append {
  resolve: (position: Position) => void;
  reject: (error: Error) => void;
}

export class SqliteEventLog implements EventLog {
  private readonly database: Database;
  private readonly table: EventTable;
  private readonly idleFollowers = new Set<() => void>();
  private waiting: WaitingAppend[] = [];

  constructor(private readonly file: string) {
    this.database = openLogFile(file);
    this.table = this.use(() => new EventTable(this.database));
  }

  append(stream: string, expectedRevision: number, events: NewEvent[]): Promise<Position> {
    return new Promise((resolve, reject) => {
      requireAppendable(stream, expectedRevision, events);
      const encoded = events.map(({ id, type, metadata, data }) => ({
        id,
        type,
        metadata: JSON.stringify(metadata),
        data: jsonOf(data),
      }));
      if (this.waiting.length === 0) setImmediate(() => this.commitWaiting());
      this.waiting.push({ stream, expectedRevision, events: encoded, resolve, reject });
    });
  }

  async *read(
    stream: string,
    { from, backwards = false, limit = Infinity }: ReadOptions = {},
  ): AsyncGenerator<StoredEvent> {
    let next = from ?? (backwards ? Number.MAX_SAFE_INTEGER : 0);
    for (let left = limit; left > 0;) {
      const batch = this.use(() => this.table.batchOfStream(stream, next, backwards, left));
      const last = batch.at(-1);
      if (!last) return;
      next = last.revision + (backwards ? -1 : 1);
      left -= batch.length;
      for (const event of batch) yield requireReadable(event);
      if (left > 0) await nextTurn();
    }
  }

  async *follow(after: Position, signal: AbortSignal): AsyncGenerator<StoredEvent[]> {
    let position = after;
    while (!signal.aborted && this.database.open) {
      const batch = this.use(() => this.table.batchAfter(position));
      const last = batch.at(-1);
      if (last) {
        position = last.position;
        yield batch;
        // Without this, a long catch-up would run on microtasks alone and starve every socket.
        await nextTurn();
      } else {
        await this.nextCommit(signal);
      }
    }
  }

  head(): Promise<Position> {
    return new Promise((resolve) => resolve(this.use(() => this.table.head())));
  }

  close(): Promise<void> {
    this.commitWaiting();
    this.database.close();
    this.wakeFollowers();
    return Promise.resolve();
  }

  private commitWaiting(): void {
    const group = this.waiting;
    if (group.length === 0) return;
    this.waiting = [];
    let outcomes: Outcome[];
    try {
      outcomes = this.use(() => this.table.commit(group));
    } catch (error) {
      for (const { reject } of group) reject(error as Error);
      return;
    }
    outcomes.forEach((outcome, index) => {
      if (typeof outcome === 'number') group[index]?.resolve(outcome);
      else group[index]?.reject(outcome);
    });
    this.wakeFollowers();
  }

  private nextCommit(signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(poll);
        signal.removeEventListener('abort', wake);
        this.idleFollowers.delete(wake);
        resolve();
      };
      const poll = setTimeout(wake, POLL_MS);
      signal.addEventListener('abort', wake);
      this.idleFollowers.add(wake);
    });
  }

  private wakeFollowers(): void {
    for (const wake of this.idleFollowers) wake();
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
