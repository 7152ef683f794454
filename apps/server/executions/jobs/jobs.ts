import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import type { Logger } from 'pino';
import { Reporter } from '../../../../libs/client/executions/reporter.js';
import {
  DecklogError,
  EXECUTION_PROTOCOL,
  newExecutionId,
  type ExecutionEvent,
  type ExecutionView,
} from '../../../../libs/contracts/index.js';
import { requireValid } from '../../../../libs/contracts/validation.js';
import type { ServerRef } from '../../../../libs/fleet/index.js';
import type { Caller } from '../../access/access.guard.js';
import { RETRY_DELAY_MS } from '../../hosting/outlast-outage.js';
import { LOGGER, SERVER } from '../../startup/resources.js';
import { ReadModels } from '../../storage/read-models.js';
import { ExecutionCommands, type Reporting } from '../execution-commands.js';
import type { Job } from './job.js';

export const JOBS = Symbol('jobs');
export const MAX_RUNNING_JOBS = 4;
const LAST_REPORT_PATIENCE_MS = 5000;

/** Runs Decklog's own jobs. Each reports on itself by the same rules as any other process. */
@Injectable()
export class Jobs implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly running = new Set<Promise<void>>();
  private readonly stopped = new AbortController();

  constructor(
    @Inject(JOBS) private readonly jobs: Job[],
    private readonly commands: ExecutionCommands,
    private readonly readModels: ReadModels,
    @Inject(SERVER) private readonly server: ServerRef,
    @Inject(LOGGER) private readonly log: Logger,
  ) {}

  /** A job cannot outlive its server, so one that is still open here died with the last. */
  async onApplicationBootstrap(): Promise<void> {
    const orphans = this.readModels.executions.listings
      .watched()
      .filter(({ execution: { runner } }) => runner.kind === 'server' && runner.server === this.server.id);
    await Promise.all(
      orphans.map((job) => this.commands.lose(job, 'The server died before this job had finished.')),
    );
  }

  async onModuleDestroy(): Promise<void> {
    this.stopped.abort(
      new DecklogError('unavailable', 'The server stopped before this job had finished.', 'Start it again.'),
    );
    await Promise.all(this.running);
  }

  async start({ id: actor, metadata }: Caller, capability: string, input: unknown): Promise<ExecutionView> {
    const job = this.jobs.find((candidate) => candidate.capability === capability);
    if (!job) {
      const others = this.jobs.map((other) => other.capability).join(', ');
      throw new DecklogError('not_found', 'Decklog has no such job.', `Choose from: ${others}.`);
    }
    requireValid(job.inputSchema, input, 'input');
    if (this.running.size >= MAX_RUNNING_JOBS)
      throw new DecklogError('busy', `${MAX_RUNNING_JOBS} jobs are running.`, 'Wait for one, or cancel one.');

    const id = newExecutionId();
    const reporting: Reporting = { runner: { kind: 'server', actor, server: this.server.id }, metadata };
    const heading = { id, capability, title: job.title, input, cancellable: true, pid: process.pid };
    const opening = this.commands.report({ ...heading, events: [queuedEvent(id)] }, reporting);
    const run = opening
      .then(() => this.run(job, heading, reporting))
      .catch((err: unknown) => this.log.warn({ err, execution: id }, 'A job could not be reported'))
      .finally(() => this.running.delete(run));
    this.running.add(run);
    return (await opening).execution;
  }

  private async run(
    job: Job,
    { id, input }: { id: string; input: unknown },
    reporting: Reporting,
  ): Promise<void> {
    const { capability, title } = job;
    const reporter = new Reporter(
      { id, capability, title, input, cancellable: true, patienceMs: LAST_REPORT_PATIENCE_MS },
      {
        // The reporter counts from `created` to `started`, and knows nothing of the `queued` between them.
        send: async ({ events = [], ...heading }) => {
          const later = events.map((event) => ({ ...event, sequence: event.sequence + 1 }));
          const answer = await this.commands.report({ ...heading, events: later }, reporting);
          return { ...answer, through: answer.through - 1 };
        },
        retryDelayMs: () => RETRY_DELAY_MS,
      },
    );
    const signal = AbortSignal.any([reporter.signal, this.stopped.signal]);
    await job.run({ input, reporter, signal }).then(
      (output) => reporter.complete(output),
      (error: unknown) => reporter.fail(error),
    );
  }
}

function queuedEvent(id: string): ExecutionEvent {
  const envelope = { schema_version: EXECUTION_PROTOCOL, event_id: `${id}#2`, execution_id: id, sequence: 2 };
  return { ...envelope, timestamp: new Date().toISOString(), type: 'execution.queued', data: { ahead: 0 } };
}
