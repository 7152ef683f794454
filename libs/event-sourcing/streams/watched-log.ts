import { Subject } from 'rxjs';
import {
  BEFORE_FIRST_EVENT,
  LogUnavailable,
  RevisionConflict,
  type EventLog,
  type NewEvent,
  type Position,
  type ReadOptions,
  type StoredEvent,
} from '../../event-log/index.js';

export interface TimedAppend {
  outcome: 'stored' | 'conflict' | 'failed';
  seconds: number;
}

/** The log as a server uses it. Once it is known to be away, calls fail at once, and do not each wait out their retries. */
export class WatchedLog implements EventLog {
  readonly appends = new Subject<TimedAppend>();
  /** The newest position that this server was told is stored. */
  appended = BEFORE_FIRST_EVENT;
  /** Why the last probe failed, if it did. */
  outage: LogUnavailable | undefined;

  constructor(private readonly log: EventLog) {}

  get isAway(): boolean {
    return this.outage !== undefined;
  }

  /** The one call that is made during an outage. Its outcome begins or ends one. */
  async probe(): Promise<Position> {
    try {
      const head = await this.log.head();
      this.outage = undefined;
      return head;
    } catch (error) {
      if (error instanceof LogUnavailable) this.outage = error;
      throw error;
    }
  }

  async append(stream: string, expectedRevision: number, events: NewEvent[]): Promise<Position> {
    const log = this.unlessAway();
    const began = performance.now();
    let outcome: TimedAppend['outcome'] = 'stored';
    try {
      const position = await log.append(stream, expectedRevision, events);
      this.appended = Math.max(this.appended, position);
      return position;
    } catch (error) {
      outcome = error instanceof RevisionConflict ? 'conflict' : 'failed';
      throw error;
    } finally {
      this.appends.next({ outcome, seconds: (performance.now() - began) / 1000 });
    }
  }

  read(stream: string, options?: ReadOptions): AsyncIterable<StoredEvent> {
    return this.unlessAway().read(stream, options);
  }

  follow(after: Position, signal: AbortSignal): AsyncIterable<StoredEvent[]> {
    return this.log.follow(after, signal);
  }

  async head(): Promise<Position> {
    return this.unlessAway().head();
  }

  close(): Promise<void> {
    return this.log.close();
  }

  private unlessAway(): EventLog {
    if (this.outage) throw this.outage;
    return this.log;
  }
}
