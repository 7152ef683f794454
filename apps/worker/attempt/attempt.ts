import { once } from 'node:events';
import { ulid } from 'ulid';
import type { DecklogClient, WorkerApi } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import {
  asOneLine,
  RESULT_LIMITS,
  RESULT_SCHEMA,
  type Claim,
  type Result,
} from '../../../libs/contracts/tasks/index.js';
import { AttemptFailure } from './attempt-failure.js';
import { LeaseKeeper } from './lease-keeper.js';
import { persist } from './persist.js';
import { runChecks } from './run-checks.js';
import type { Performer, Work } from './work.js';

/** How long a worker that is stopping still tries to deliver its result and its report. */
const FAREWELL_MS = 2000;

export interface Crew {
  name: string;
  performer: Performer;
  api: WorkerApi;
  client: DecklogClient;
}

/** Takes one claim to its result, and reports it as an execution on the way. */
export class Attempt {
  private readonly started = new Date();
  private readonly ended = new AbortController();
  private readonly givenUp = new AbortController();
  private readonly work: Work;
  private readonly lease: LeaseKeeper;

  constructor(
    private readonly crew: Crew,
    claim: Claim,
  ) {
    const { api, client, performer } = crew;
    const { task, attempt, fence, execution, spec } = claim;
    const report = client.report({
      id: execution,
      capability: 'decklog.task',
      title: spec.title,
      input: { task, attempt, fence, worker: crew.name },
      cancellable: true,
      workspace: spec.workspace ?? undefined,
      patienceMs: claim.leaseSeconds * 1000,
    });
    this.work = {
      claim,
      api,
      client,
      report,
      findings: { model: performer.model },
      signal: this.ended.signal,
    };
    this.lease = new LeaseKeeper(api, claim, (failure) => this.ended.abort(failure));
  }

  /** Rejects if the server did not accept the result. */
  async run(stopping: AbortSignal): Promise<Result> {
    const { api, report } = this.work;
    const disarm = this.arm(stopping);
    try {
      const result = this.resultOf(await this.outcome());
      await persist(() => api.sendResult(result, this.givenUp.signal), this.givenUp.signal);
      if (result.status === 'cancelled') void report.cancelled();
      else if (result.error) void report.fail(result.error);
      else void report.complete({ summary: result.summary });
      return result;
    } catch (error) {
      void report.fail(error);
      throw error;
    } finally {
      this.lease.release();
      // The result stands whether or not the report gets through.
      await report.delivered.catch(() => undefined);
      disarm();
    }
  }

  /** Connects everything that can end the attempt early, and returns what undoes that. */
  private arm(stopping: AbortSignal): () => void {
    const { claim, report } = this.work;
    const { timeoutSeconds } = claim.spec;
    const end = (...failure: ConstructorParameters<typeof AttemptFailure>): void =>
      this.ended.abort(new AttemptFailure(...failure));
    const stop = (): void => {
      end('provider_error', 'worker_stopped', 'The worker was stopped.');
      timers.push(setTimeout(() => this.giveUp(), FAREWELL_MS));
    };
    const timers = [
      setTimeout(end, timeoutSeconds * 1000, 'timed_out', 'timed_out', `It took over ${timeoutSeconds} s.`),
    ];
    report.signal.addEventListener('abort', () =>
      end('cancelled', 'cancelled', 'Its execution was cancelled.'),
    );
    stopping.addEventListener('abort', stop);
    if (stopping.aborted) stop();
    return () => {
      timers.forEach(clearTimeout);
      stopping.removeEventListener('abort', stop);
    };
  }

  private giveUp(): void {
    this.givenUp.abort();
    this.work.report.abandon();
    this.lease.release();
  }

  private async outcome(): Promise<AttemptFailure | null> {
    const { signal } = this.ended;
    try {
      signal.throwIfAborted();
      await Promise.race([this.performAndCheck(), once(signal, 'abort')]);
      signal.throwIfAborted();
      return null;
    } catch (error) {
      // A cancel stops the agent before a heartbeat has told of it, and must not pass for a crash.
      if (!signal.aborted) await this.lease.beat();
      return failureOf(signal.aborted ? signal.reason : error);
    }
  }

  private async performAndCheck(): Promise<void> {
    const { status, summary, detail } = await this.crew.performer.perform(this.work);
    Object.assign(this.work.findings, { summary, detail });
    if (status === 'refused') throw new AttemptFailure('refused', 'declined', summary);
    await runChecks(this.work);
  }

  private resultOf(failure: AttemptFailure | null): Result {
    const { task, fence, attempt } = this.work.claim;
    return {
      schema: RESULT_SCHEMA,
      ...{ id: ulid(), worker: this.crew.name, kind: this.crew.performer.kind, task, fence, attempt },
      status: failure?.status ?? 'completed',
      // A copy, since work that was cut short may still add to it, and a result must be the same when sent again.
      ...structuredClone(this.work.findings),
      ...(failure && {
        error: { code: failure.code, message: asOneLine(failure.message, RESULT_LIMITS.message) },
      }),
      started: this.started.toISOString(),
      // The clock may have been set back meanwhile.
      finished: new Date(Math.max(Date.now(), this.started.getTime())).toISOString(),
    };
  }
}

function failureOf(error: unknown): AttemptFailure {
  if (error instanceof AttemptFailure) return error;
  if (!(error instanceof DecklogError))
    return new AttemptFailure('provider_error', 'worker_fault', String(error));
  return new AttemptFailure('provider_error', 'server_refused', [error.message, error.suggestion].join(' '));
}
