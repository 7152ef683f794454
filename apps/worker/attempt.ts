import { once } from 'node:events';
import { BehaviorSubject, distinctUntilChanged, NEVER, switchMap, timer } from 'rxjs';
import { ulid } from 'ulid';
import { isPassing } from '../../libs/client/options.js';
import { DecklogError } from '../../libs/contracts/errors.js';
import {
  asOneLine,
  RESULT_LIMITS,
  RESULT_SCHEMA,
  type Claim,
  type Result,
} from '../../libs/contracts/tasks/index.js';
import { performAndCheck } from './rounds.js';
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
  readonly waiting = new BehaviorSubject(false);
  private readonly started = new Date();
  private readonly ended = new AbortController();
  private readonly givenUp = new AbortController();
  private readonly work: Work;
  private readonly waits: { earlierMs: number; since?: number } = { earlierMs: 0 };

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
    this.work = { claim, api, client, report, findings, waiting: this.waiting, signal: this.ended.signal };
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
      this.ended.abort();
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
    const timers: NodeJS.Timeout[] = [];
    const clock = this.waiting
      .pipe(
        distinctUntilChanged(),
        switchMap((isWaiting) => {
          Object.assign(this.waits, {
            earlierMs: this.waitedMs(),
            since: isWaiting ? Date.now() : undefined,
          });
          return isWaiting
            ? NEVER
            : timer(new Date(this.started.getTime() + this.waitedMs() + timeoutSeconds * 1000));
        }),
      )
      .subscribe(timeOut);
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
      clock.unsubscribe();
      stopping.removeEventListener('abort', stop);
    };
  }

  private waitedMs(): number {
    const { earlierMs, since = Date.now() } = this.waits;
    return earlierMs + Math.max(Date.now() - since, 0);
  }

  /** An outage ends nothing: only the server can say that the lease has lapsed. */
  private async renewLease(): Promise<void> {
    try {
      const waitedSeconds = Math.round(this.waitedMs() / 1000) || undefined;
      const { cancelRequested } = await this.work.api.heartbeat(
        { ...this.work.claim, waitedSeconds },
        this.givenUp.signal,
      );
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
      await Promise.race([performAndCheck(this.crew.performer, this.work), once(signal, 'abort')]);
      signal.throwIfAborted();
      return null;
    } catch (error) {
      // A cancel stops the agent before a heartbeat has told of it, and must not pass for a crash.
      if (!signal.aborted) await this.renewLease();
      return failureOf(signal.aborted ? signal.reason : error);
    }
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
