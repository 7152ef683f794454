import { DecklogError } from '../../contracts/errors.js';
import { MAX_REPORT_EVENTS } from '../../contracts/executions/protocol.js';
import type {
  ExecutionEvent,
  ExecutionView,
  ReportAnswer,
  ReportInput,
  TimedEvent,
} from '../../contracts/index.js';
import { isPassing } from '../options.js';
import { numbered } from './history.js';

const NEWS_INTERVAL_MS = 200;
/** With the largest input beside them, these fit a body of 1 MiB. */
const MAX_BATCH_BYTES = 512 * 1024;
const ENVELOPE_BYTES = 160;

export interface DeliveryPlan {
  heading: Omit<ReportInput, 'events'>;
  spool: Spool;
  heartbeatMs: number;
  send(report: ReportInput): Promise<ReportAnswer>;
  retryDelayMs(earlierAttempts: number): number;
  answered(answer: ReportAnswer): void;
  /** Is told of each attempt that failed, before the next. */
  failed(error: DecklogError): void;
}

/** Sends spooled events, one report at a time, until the server has the last. An event leaves the spool only then. */
export class Delivery {
  /** Resolves once the last event is stored. Rejects if that can no longer happen. */
  readonly done: Promise<ExecutionView>;
  private through = 0;
  private ending: { patienceMs: number } | undefined;
  private failure: Error | undefined;
  private abort: (reason: Error) => void = () => undefined;
  private resting: { wake(): void; forNews: boolean } | undefined;
  private impatience: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly plan: DeliveryPlan) {
    this.done = new Promise((resolve, reject) => {
      this.abort = reject;
      // Starting a tick later puts what the caller reports at once into the first report.
      queueMicrotask(
        () => void this.deliver().then(resolve, (error: unknown) => this.abandon(error as Error)),
      );
    });
    // Work that never asks how its report ended must not be brought down by it.
    this.done.catch(() => undefined);
  }

  /** Does nothing after the last event, or once delivery has failed. */
  add(event: TimedEvent): void {
    if (this.ending || this.failure) return;
    const entry = JSON.stringify(event);
    try {
      this.plan.spool.push(entry);
    } catch (cause) {
      const message = `The report could not be spooled: ${(cause as Error).message}`;
      this.abandon(new DecklogError('unavailable', message, undefined, { cause }));
    }
    if (this.resting?.forNews) this.resting.wake();
  }

  /** No event follows. Delivery gives up if the server is then away for this long at a stretch. */
  end(patienceMs: number): void {
    this.ending ??= { patienceMs };
    this.resting?.wake();
  }

  abandon(reason: Error): void {
    this.failure ??= reason;
    clearTimeout(this.impatience);
    this.abort(this.failure);
    this.resting?.wake();
  }

  private async deliver(): Promise<ExecutionView> {
    const { spool, heartbeatMs } = this.plan;
    while (true) {
      const backlog = spool.length;
      const before = this.through;
      const { execution } = await this.report();
      if (this.ending && spool.length === 0) return execution;
      if (this.ending || this.through - before < backlog) continue;
      await this.rest(NEWS_INTERVAL_MS, false);
      if (spool.length === 0) await this.rest(heartbeatMs - NEWS_INTERVAL_MS, true);
    }
  }

  private async report(): Promise<ReportAnswer> {
    for (let attempts = 0; ; attempts += 1) {
      if (this.failure) throw this.failure;
      const events = this.nextBatch();
      try {
        return this.accept(await this.plan.send({ ...this.plan.heading, events }), events.length);
      } catch (error) {
        if (!isPassing(error)) throw error;
        this.noteOutage(error);
      }
      await this.rest(this.plan.retryDelayMs(attempts), false);
    }
  }

  private accept(answer: ReportAnswer, sent: number): ReportAnswer {
    if (this.failure) throw this.failure;
    clearTimeout(this.impatience);
    this.impatience = undefined;
    const taken = answer.through - this.through;
    if (!(taken >= 0 && taken <= sent)) {
      const message = `The server holds ${answer.through} events of this report, where ${this.through} were delivered.`;
      throw new DecklogError('conflict', message, 'Its log was replaced, or the id was used before.');
    }
    this.plan.spool.drop(taken);
    this.through = answer.through;
    this.plan.answered(answer);
    return answer;
  }

  private noteOutage(error: DecklogError): void {
    if (this.failure) throw this.failure;
    this.plan.failed(error);
    if (this.ending) this.impatience ??= setTimeout(() => this.abandon(error), this.ending.patienceMs);
  }

  private nextBatch(): ExecutionEvent[] {
    const { id } = this.plan.heading;
    const events: ExecutionEvent[] = [];
    let bytes = 0;
    for (const entry of this.plan.spool.peek(MAX_REPORT_EVENTS)) {
      // UTF-8 takes at most three bytes for a UTF-16 unit.
      bytes += 3 * entry.length + ENVELOPE_BYTES;
      if (bytes > MAX_BATCH_BYTES && events.length > 0) break;
      events.push(numbered(id, this.through + events.length + 1, JSON.parse(entry) as TimedEvent));
    }
    return events;
  }

  private rest(milliseconds: number, forNews: boolean): Promise<void> {
    if (this.failure) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.resting = undefined;
        resolve();
      };
      const timer = setTimeout(wake, milliseconds);
      this.resting = { wake, forNews };
    });
  }
}

/** Where a reporter keeps its events, as JSON, from when they happen until the server has them. */
export interface Spool {
  readonly length: number;
  /** Throwing ends the report, and never the work. */
  push(entry: string): void;
  /** Up to this many of the oldest, which stay in place. At least one, unless the spool is empty. */
  peek(count: number): string[];
  /** Removes the oldest. They have all been peeked at. */
  drop(count: number): void;
}

export class MemorySpool implements Spool {
  private entries: string[] = [];
  private first = 0;

  get length(): number {
    return this.entries.length - this.first;
  }

  push(entry: string): void {
    this.entries.push(entry);
  }

  peek(count: number): string[] {
    return this.entries.slice(this.first, this.first + count);
  }

  drop(count: number): void {
    this.first += count;
    // Copying only once half is gone keeps the draining of a long backlog linear.
    if (this.first < this.length) return;
    this.entries = this.entries.slice(this.first);
    this.first = 0;
  }
}
