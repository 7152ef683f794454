import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { Logger, Process, Projector } from '../../event-sourcing/index.js';
import { Settings } from '../../settings/index.js';
import type { Execution } from '../domain/execution.js';
import { heartbeatEventIntervalMs } from '../domain/execution.js';
import { ExecutionCommands } from '../execution-commands.js';
import { Executions } from '../projections/executions.js';
import type { Listed } from '../projections/executions.js';

const ROUND_MS = 250;
/** A round that took longer spans a time when no report could have been taken, such as a suspend. */
const MAX_COUNTED_ROUND_MS = 750;

/**
 * Fails executions whose runner has gone silent. It adds up the time in which this server could have taken
 * a report and none came, so its own downtime, the log's, and the clocks of other servers play no part.
 */
@Injectable()
export class SilenceWatch extends Process implements OnApplicationBootstrap {
  private silences = new Map<string, { heardAt: string; milliseconds: number }>();
  private roundBegan = 0;

  constructor(
    private readonly commands: ExecutionCommands,
    private readonly executions: Executions,
    private readonly projector: Projector,
    private readonly settings: Settings,
    log: Logger,
  ) {
    super(log);
  }

  onApplicationBootstrap(): void {
    this.commands.heard.subscribe((id) => this.silences.delete(id));
    void this.repeat(ROUND_MS, () => this.check().finally(() => (this.roundBegan = performance.now())));
  }

  private async check(): Promise<void> {
    if (this.silences.size > 0) await this.projector.reachHead();
    const silent = this.count(Math.min(performance.now() - this.roundBegan, MAX_COUNTED_ROUND_MS));
    await Promise.all(silent.map((listed) => this.fail(listed)));
  }

  private count(elapsedMs: number): Listed[] {
    const earlier = this.silences;
    this.silences = new Map();
    return this.executions.watched().filter(({ id, execution }) => {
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
