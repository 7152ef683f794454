import { Injectable, type OnModuleInit } from '@nestjs/common';
import { LogDiverged, type Position } from '../../event-log/index.js';
import { Logger } from '../logger.js';
import { Projector } from '../projections/projector.js';
import { WatchedLog } from '../streams/watched-log.js';
import { Process } from './process.js';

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
