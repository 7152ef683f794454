import { once } from 'node:events';
import { ulid } from 'ulid';
import { isPassing } from '../../libs/client/options.js';
import { DecklogError } from '../../libs/contracts/errors.js';
import {
  asOneLine,
  PAYLOAD_CHECK,
  RESULT_LIMITS,
  RESULT_SCHEMA,
  type Check,
  type Claim,
  type Result,
} from '../../libs/contracts/tasks/index.js';
import { AttemptFailure, persist, type Performer, type Work } from './work.js';

/** How long a worker that is stopping still tries to deliver its result and its report. */
const FAREWELL_MS = 2000;
/** A heartbeat is also how a worker learns of a cancel. */
const MAX_HEARTBEAT_MS = 5000;

export interface Crew extends Pick<Work, 'api' | 'client'> {
  name: string;
  performer: Performer;
}

/** Takes one claim to its result, and reports it as an execution on the way. */
export class Attempt {
  private readonly started = new Date();
  private readonly ended = new AbortController();
  private readonly givenUp = new AbortController();
  private readonly work: Work;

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
    const findings = { model: performer.model };
    this.work = { claim, api, client, report, findings, signal: this.ended.signal };
  }

  /** Rejects if the server did not accept the result. */
  async run(stopping: AbortSignal): Promise<Result> {
    const { api, report, claim } = this.work;
    const { signal } = this.givenUp;
    const disarm = this.arm(stopping);
    const intervalMs = Math.min((claim.leaseSeconds * 1000) / 4, MAX_HEARTBEAT_MS);
    const heartbeat = setInterval(() => void this.renewLease(), intervalMs);
    try {
      const result = this.resultOf(await this.outcome());
      await persist(() => api.sendResult(result, signal), signal);
      if (result.status === 'cancelled') void report.cancelled();
      else if (result.error) void report.fail(result.error);
      else void report.complete({ summary: result.summary });
      return result;
    } catch (error) {
      void report.fail(error);
      throw error;
    } finally {
      clearInterval(heartbeat);
      this.givenUp.abort();
      // The result stands whether or not the report gets through.
      await report.delivered.catch(() => undefined);
      disarm();
    }
  }

  /** Connects everything that can end the attempt early, and returns what undoes that. */
  private arm(stopping: AbortSignal): () => void {
    const { claim, report } = this.work;
    const { timeoutSeconds } = claim.spec;
    const timeOut = (): void => this.end('timed_out', 'timed_out', `It took over ${timeoutSeconds} s.`);
    const timers = [setTimeout(timeOut, timeoutSeconds * 1000)];
    const giveUp = (): void => {
      this.givenUp.abort();
      report.abandon();
    };
    const stop = (): void => {
      this.end('provider_error', 'worker_stopped', 'The worker was stopped.');
      timers.push(setTimeout(giveUp, FAREWELL_MS));
    };
    report.signal.addEventListener('abort', () =>
      this.end('cancelled', 'cancelled', 'Its execution was cancelled.'),
    );
    stopping.addEventListener('abort', stop);
    if (stopping.aborted) stop();
    return () => {
      timers.forEach(clearTimeout);
      stopping.removeEventListener('abort', stop);
    };
  }

  /** An outage ends nothing: only the server can say that the lease has lapsed. */
  private async renewLease(): Promise<void> {
    try {
      const { cancelRequested } = await this.work.api.heartbeat(this.work.claim, this.givenUp.signal);
      if (cancelRequested) this.end('cancelled', 'cancelled', 'The task was cancelled.');
    } catch (error) {
      if (!isPassing(error)) this.end('provider_error', 'claim_lost', (error as Error).message);
    }
  }

  private end(...failure: ConstructorParameters<typeof AttemptFailure>): void {
    this.ended.abort(new AttemptFailure(...failure));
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
      if (!signal.aborted) await this.renewLease();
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

/** For an attempt that has a valid payload. All checks run, so that one failure does not hide the next. */
async function runChecks(work: Work): Promise<void> {
  const checks: Check[] = [];
  for (const [index, command] of work.claim.spec.checks.entries()) {
    checks.push(await runCheck(work, `check-${index + 1}`, command));
    work.findings.checks = checks;
  }
  const failed = checks.find(({ exit }) => exit !== 0);
  if (!failed) return;
  throw new AttemptFailure(
    'incomplete',
    'check_failed',
    `A check exited with ${failed.exit}: ${failed.command}`,
  );
}

async function runCheck({ api, claim, report, signal }: Work, step: string, command: string): Promise<Check> {
  report.startStep(step, command);
  const check =
    command === PAYLOAD_CHECK
      ? { command, exit: 0 }
      : await persist(() => api.runCheck(claim, command, signal), signal).catch((error: unknown) => {
          report.completeStep(step, false);
          throw error;
        });
  if (check.output) report.log(check.output, 'stdout');
  report.completeStep(step, check.exit === 0, `exit ${check.exit}`);
  return check;
}
