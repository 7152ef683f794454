import { setTimeout as delay } from 'node:timers/promises';
import type { OnModuleDestroy } from '@nestjs/common';
import { isOutage, RETRY_DELAY_MS } from '../../contracts/outages.js';
import { Logger } from '../logger.js';

/** Well under the longest delay that a timer can hold. Work that is further off is looked at again then. */
const MAX_TIMER_MS = 24 * 60 * 60 * 1000;

export interface Work {
  /** Work with the same key is never under way twice. */
  key: string;
  /** In epoch milliseconds. With none, it is due now. */
  dueAt?: number;
  run(): Promise<unknown>;
}

/**
 * Does what the server must do unasked, with the timers and retries. Work follows from a subject's present state,
 * and not from having seen an event, so a server that starts simply carries on, and a replay repeats nothing.
 */
export abstract class Process implements OnModuleDestroy {
  private readonly timers = new Map<string, NodeJS.Timeout>();
  private readonly underWay = new Map<string, Promise<void>>();
  private readonly stopping = new AbortController();
  readonly stopped = this.stopping.signal;

  constructor(protected readonly log: Logger) {}

  protected workOf?(id: string): Work[];

  /** Call it when a subject may have changed. Resolves once nothing is due for it any more, or has failed. */
  async wake(id: string): Promise<void> {
    clearTimeout(this.timers.get(id));
    this.timers.delete(id);
    if (this.stopped.aborted) return;
    const now = Date.now();
    const due: Promise<void>[] = [];
    let next = Infinity;
    try {
      for (const work of this.workOf?.(id) ?? []) {
        const { key, dueAt = now } = work;
        if (dueAt > now) next = Math.min(next, dueAt);
        else due.push(this.underWay.get(key) ?? this.begin(id, work));
      }
    } catch (error) {
      this.report(error, id);
      next = now + RETRY_DELAY_MS;
    }
    if (next < Infinity)
      this.timers.set(
        id,
        setTimeout(() => void this.wake(id), Math.min(next - now, MAX_TIMER_MS)),
      );
    await Promise.all(due);
  }

  onModuleDestroy(): void | Promise<void> {
    this.stop();
  }

  stop(reason?: Error): void {
    this.stopping.abort(reason);
    for (const timer of this.timers.values()) clearTimeout(timer);
  }

  /** Does the work now, and again after each pause. An outage is told of once, by the watch on the log. */
  protected async repeat(pauseMs: number, work: () => unknown): Promise<void> {
    while (!this.stopped.aborted) {
      try {
        await work();
      } catch (error) {
        if (!isOutage(error)) this.report(error);
      }
      await delay(pauseMs, undefined, { ref: false, signal: this.stopped }).catch(() => undefined);
    }
  }

  private begin(id: string, work: Work): Promise<void> {
    const lookAgain = (): Promise<void> => {
      this.underWay.delete(work.key);
      return this.wake(id);
    };
    const done = Promise.resolve()
      .then(() => work.run())
      .then(lookAgain, (error: unknown) => {
        this.report(error, work.key);
        setTimeout(() => void lookAgain(), RETRY_DELAY_MS).unref();
      });
    this.underWay.set(work.key, done);
    return done;
  }

  private report(err: unknown, work?: string): void {
    if (!this.stopped.aborted)
      this.log.warn(
        { err, process: this.constructor.name, work },
        'Some work failed, and will be tried again',
      );
  }
}
