import { setTimeout as delay } from 'node:timers/promises';
import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import type { Logger } from 'pino';
import { heartbeatEventIntervalMs, type Execution, type Listed } from '../../../libs/executions/index.js';
import { isOutage } from '../hosting/outlast-outage.js';
import { LOGGER, SETTINGS } from '../startup/resources.js';
import type { Settings } from '../startup/settings.js';
import { ReadModels } from '../storage/read-models.js';
import { ExecutionCommands } from './execution-commands.js';

const ROUND_MS = 250;
/** A round that took longer spans a time when no report could have been taken, such as a suspend. */
const MAX_COUNTED_ROUND_MS = 750;

/**
 * Fails executions whose runner has gone silent. It adds up the time in which this server could have taken
 * a report and none came, so its own downtime, the log's, and the clocks of other servers play no part.
 */
@Injectable()
export class SilenceWatch implements OnApplicationBootstrap, OnModuleDestroy {
  private silences = new Map<string, { heardAt: string; milliseconds: number }>();
  private readonly stopped = new AbortController();
  private watching = Promise.resolve();

  constructor(
    private readonly commands: ExecutionCommands,
    private readonly readModels: ReadModels,
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(LOGGER) private readonly log: Logger,
  ) {}

  onApplicationBootstrap(): void {
    this.commands.heard.subscribe((id) => this.silences.delete(id));
    this.watching = this.watch();
  }

  async onModuleDestroy(): Promise<void> {
    this.stopped.abort();
    await this.watching;
  }

  private async watch(): Promise<void> {
    const { signal } = this.stopped;
    while (!signal.aborted) {
      const began = performance.now();
      try {
        await delay(ROUND_MS, undefined, { signal, ref: false });
        if (this.silences.size > 0) await this.readModels.runner.reachHead();
        const silent = this.count(Math.min(performance.now() - began, MAX_COUNTED_ROUND_MS));
        await Promise.all(silent.map((listed) => this.fail(listed)));
      } catch (err) {
        if (!this.stopped.signal.aborted && !isOutage(err))
          this.log.error({ err }, 'Silence could not be checked');
      }
    }
  }

  private count(elapsedMs: number): Listed[] {
    const earlier = this.silences;
    this.silences = new Map();
    return this.readModels.executions.listings.watched().filter(({ id, execution }) => {
      const { heardAt } = execution;
      const silence = earlier.get(id);
      const milliseconds = silence?.heardAt === heardAt ? silence.milliseconds + elapsedMs : 0;
      this.silences.set(id, { heardAt, milliseconds });
      return milliseconds > this.allowanceMs(execution);
    });
  }

  /** Where servers share a log, another may have taken heartbeats that it has not yet had to store. */
  private allowanceMs(execution: Execution): number {
    const unseenMs = this.settings.eventStoreUrl === undefined ? 0 : heartbeatEventIntervalMs(execution);
    return execution.silenceSeconds * 1000 + unseenMs;
  }

  private fail(listed: Listed): Promise<void> {
    const { runner, silenceSeconds } = listed.execution;
    const who = runner.kind === 'server' ? 'The server that ran this job' : 'The reporter';
    return this.commands.lose(
      listed,
      `${who} was silent for ${silenceSeconds} s, so how the work ended is unknown.`,
    );
  }
}
