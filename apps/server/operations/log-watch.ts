import { setTimeout as delay } from 'node:timers/promises';
import { Inject, Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import type { Logger } from 'pino';
import { LogDiverged, type Position } from '../../../libs/event-log/index.js';
import { EVENT_LOG, LOGGER } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';
import type { WatchedLog } from './watched-log.js';

const ROUND_MS = 1000;

/** Asks for the log's head every second, and times how long the read models take to get there. */
@Injectable()
export class LogWatch implements OnModuleInit, OnApplicationShutdown {
  private readonly stopped = new AbortController();
  private lastLagMs = 0;
  private behindSince: number | undefined;

  constructor(
    @Inject(EVENT_LOG) private readonly eventLog: WatchedLog,
    private readonly readModels: ReadModels,
    @Inject(LOGGER) private readonly log: Logger,
  ) {}

  get lagSeconds(): number {
    const waitedMs = this.behindSince === undefined ? 0 : performance.now() - this.behindSince;
    return Math.max(this.lastLagMs, waitedMs) / 1000;
  }

  onModuleInit(): void {
    void this.watch();
  }

  onApplicationShutdown(): void {
    this.stopped.abort();
  }

  private async watch(): Promise<void> {
    while (!this.stopped.signal.aborted) {
      const earlier = this.eventLog.outage;
      await this.eventLog.probe().then(
        (head) => {
          if (earlier) this.log.warn('The log is back');
          if (this.behindSince === undefined) void this.timeCatchUp(head);
        },
        (err: unknown) => {
          if (this.stopped.signal.aborted || earlier instanceof LogDiverged) return;
          if (err instanceof LogDiverged)
            this.log.error(`${err.message} Every request is refused. ${err.suggestion}`);
          else if (!earlier)
            this.log.error({ err }, 'The log is away. Commands are refused until it is back');
        },
      );
      await delay(ROUND_MS, undefined, { ref: false });
    }
  }

  private async timeCatchUp(head: Position): Promise<void> {
    const began = performance.now();
    this.behindSince = began;
    await this.readModels.runner.whenAt(head);
    this.lastLagMs = performance.now() - began;
    this.behindSince = undefined;
  }
}
