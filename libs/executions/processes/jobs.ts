import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import type { TSchema } from '@sinclair/typebox';
import type { Caller } from '../../api/index.js';
import type { Reporter } from '../../client/index.js';
import {
  DecklogError,
  EXECUTION_PROTOCOL,
  newExecutionId,
  type ExecutionEvent,
  type ExecutionView,
} from '../../contracts/index.js';
import { RETRY_DELAY_MS, withAnySignal } from '../../contracts/outages.js';
import { requireValid } from '../../contracts/validation.js';
import { Logger, Process, type Work } from '../../event-sourcing/index.js';
import { ThisServer } from '../../servers/index.js';
import { ExecutionCommands, type Reporting } from '../execution-commands.js';
import { Executions } from '../projections/executions.js';

export interface JobRun {
  /** Valid by the job's schema. */
  input: unknown;
  reporter: Pick<Reporter, 'progress' | 'log' | 'diagnostic' | 'step'>;
  /** Aborts on a cancel, and when the server stops. The job then throws its reason. */
  signal: AbortSignal;
}

/** A long piece of Decklog's own work, which an admin starts as an execution. */
export interface Job {
  capability: string;
  title: string;
  inputSchema: TSchema;
  /** Resolves to the output. What it throws is the error, with its `code`, `message` and `suggestion`. */
  run(run: JobRun): Promise<unknown>;
}

export const MAX_RUNNING_JOBS = 4;
const LAST_REPORT_PATIENCE_MS = 5000;

/** Runs Decklog's own jobs. Each reports on itself by the same rules as any other process. */
@Injectable()
export class Jobs extends Process implements OnApplicationBootstrap {
  /** Each job adds itself. */
  readonly jobs: Job[] = [];
  private readonly running = new Map<string, Promise<void>>();

  constructor(
    private readonly commands: ExecutionCommands,
    private readonly executions: Executions,
    private readonly server: ThisServer,
    log: Logger,
  ) {
    super(log);
  }

  onApplicationBootstrap(): Promise<void> {
    return this.wake('orphans');
  }

  override async onModuleDestroy(): Promise<void> {
    this.stop(
      new DecklogError('unavailable', 'The server stopped before this job had finished.', 'Start it again.'),
    );
    await Promise.all(this.running.values());
  }

  /** A job cannot outlive its server, so one that is open here and not running died with the last. */
  protected override workOf(): Work[] {
    return this.executions
      .watched()
      .filter(
        ({ id, execution: { runner } }) =>
          runner.kind === 'server' && runner.server === this.server.id && !this.running.has(id),
      )
      .map((job) => ({
        key: job.id,
        run: () => this.commands.lose(job, 'The server died before this job had finished.'),
      }));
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
      .then(() => this.run(job, id, input, reporting))
      .catch((err: unknown) => this.log.warn({ err, execution: id }, 'A job could not be reported'))
      .finally(() => this.running.delete(id));
    this.running.set(id, run);
    return (await opening).execution;
  }

  private async run(job: Job, id: string, input: unknown, reporting: Reporting): Promise<void> {
    const { capability, title } = job;
    // Loaded only now, since most servers never run a job.
    const client = await import('../../client/index.js');
    const reporter = new client.Reporter(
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
    await withAnySignal([reporter.signal, this.stopped], (signal) =>
      job.run({ input, reporter, signal }),
    ).then(
      (output) => reporter.complete(output),
      (error: unknown) => reporter.fail(error),
    );
  }
}

function queuedEvent(id: string): ExecutionEvent {
  const envelope = { schema_version: EXECUTION_PROTOCOL, event_id: `${id}#2`, execution_id: id, sequence: 2 };
  return { ...envelope, timestamp: new Date().toISOString(), type: 'execution.queued', data: { ahead: 0 } };
}
