import { Readable } from 'node:stream';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { Subject } from 'rxjs';
import {
  BEFORE_FIRST_EVENT,
  LogDiverged,
  LogUnavailable,
  RevisionConflict,
  type EventLog,
  type NewEvent,
  type Position,
  type ReadOptions,
  type StoredEvent,
} from '../../event-log/index.js';
import { Logger } from '../logger.js';
import { StoppedStreams } from '../projections/checkpoint.js';
import { Projector } from '../projections/projector.js';
import { Process } from './process.js';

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
  /** Set once the read models are open. It keeps every writer, whatever its rules, from an erased stream. */
  stopped?: StoppedStreams;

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
    const erased = this.stopped?.erased(stream);
    if (erased) throw erased;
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
    // One store would give no events, and the other an error.
    if (this.stopped?.erased(stream)) return Readable.from([]);
    return this.unlessAway().read(stream, options);
  }

  follow(after: Position, signal: AbortSignal): AsyncIterable<StoredEvent[]> {
    return this.log.follow(after, signal);
  }

  async head(): Promise<Position> {
    return this.unlessAway().head();
  }

  async erase(streams: string[]): Promise<void> {
    await this.unlessAway().erase(streams);
  }

  close(): Promise<void> {
    return this.log.close();
  }

  private unlessAway(): EventLog {
    if (this.outage) throw this.outage;
    return this.log;
  }
}

const ROUND_MS = 1000;

/** Asks for the log's head every second, and times how long the read models take to get there. */
@Injectable()
export class LogWatch extends Process implements OnModuleInit {
  private lastLagMs = 0;
  private behindSince: number | undefined;

  constructor(
    private readonly eventLog: WatchedLog,
    private readonly projector: Projector,
    log: Logger,
  ) {
    super(log);
  }

  get lagSeconds(): number {
    const waitedMs = this.behindSince === undefined ? 0 : performance.now() - this.behindSince;
    return Math.max(this.lastLagMs, waitedMs) / 1000;
  }

  onModuleInit(): void {
    void this.repeat(ROUND_MS, () => this.probe());
  }

  private async probe(): Promise<void> {
    const earlier = this.eventLog.outage;
    try {
      const head = await this.eventLog.probe();
      if (earlier) this.log.warn('The log is back');
      if (this.behindSince === undefined) void this.timeCatchUp(head);
    } catch (err) {
      if (this.stopped.aborted || earlier instanceof LogDiverged) return;
      if (err instanceof LogDiverged)
        this.log.error(`${err.message} Every request is refused. ${err.suggestion}`);
      else if (!earlier) this.log.error({ err }, 'The log is away. Commands are refused until it is back');
    }
  }

  private async timeCatchUp(head: Position): Promise<void> {
    const began = performance.now();
    this.behindSince = began;
    await this.projector.whenAt(head);
    this.lastLagMs = performance.now() - began;
    this.behindSince = undefined;
  }
}
