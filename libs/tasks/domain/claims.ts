import { DecklogError } from '../../contracts/index.js';
import type { ClaimRef } from '../../contracts/tasks/index.js';
import {
  fenceOf,
  runningAttempt,
  secondsAfter,
  stateOf,
  type HeldAttempt,
  type HeldTask,
  type NewAttempt,
  type TaskEvent,
} from './task.js';

/** How long after a cancel or a timeout a worker can still renew its lease, to report how the attempt ended. */
const WIND_DOWN_SECONDS = 30;
/** A resume does not count against `maxAttempts`, so this is what ends a worker that keeps crashing. */
const MAX_RESUMES = 20;

/** Who says that it holds the current claim. What it leaves out is not compared. */
export type Holder = { actor: string; fence: number; worker?: string } & Partial<ClaimRef>;
export type Claimant = Omit<NewAttempt, 'fence'> & { leaseSeconds: number };

export function isClaimable(task: HeldTask): boolean {
  return stateOf(task) === 'queued' && task.retryAt === null;
}

/** Gives nothing to the loser of a race, who tries the next task. */
export function claim(task: HeldTask, { leaseSeconds, ...claimant }: Claimant, at: string): TaskEvent[] {
  if (!isClaimable(task)) return [];
  const attempt = { ...claimant, fence: fenceOf(task) + 1 };
  return [{ type: 'task-claimed', attempt, leaseExpiresAt: secondsAfter(at, leaseSeconds) }];
}

/** For a claim that no worker was told of. It leaves no attempt, so its fence is given out again. */
export function withdrawClaim(task: HeldTask, attempt: string): TaskEvent[] {
  if (runningAttempt(task)?.id !== attempt) return [];
  const withdrawn: TaskEvent = { type: 'claim-withdrawn' };
  return task.cancelRequestedAt === null
    ? [withdrawn]
    : [withdrawn, { type: 'task-ended', ending: 'cancelled' }];
}

export function resume(
  task: HeldTask,
  { leaseSeconds, ...attempt }: Claimant & { fence: number },
  at: string,
): TaskEvent[] {
  requireWanted(task, { actor: attempt.actor, worker: attempt.worker, fence: attempt.fence }, at);
  if (task.attempts.filter(({ state }) => state === 'resumed').length >= MAX_RESUMES)
    throw new DecklogError('conflict', `A task can be resumed ${MAX_RESUMES} times.`, 'Let the lease lapse.');
  return [{ type: 'task-resumed', attempt, leaseExpiresAt: secondsAfter(at, leaseSeconds) }];
}

/** A worker that beats on but ignores a cancel or the timeout cannot hold the task for ever. */
export function renewLease(task: HeldTask, holder: Holder, leaseSeconds: number, at: string): TaskEvent[] {
  const { startedAt } = requireCurrent(task, holder, at);
  const shouldEndAt = task.cancelRequestedAt ?? secondsAfter(startedAt, task.spec.timeoutSeconds);
  if (at > secondsAfter(shouldEndAt, WIND_DOWN_SECONDS)) return [];
  return [{ type: 'lease-renewed', leaseExpiresAt: secondsAfter(at, leaseSeconds) }];
}

/** Goes by the clock as well as by the log, so a lease is over before the event of its lapse is stored. */
export function whyNotCurrent(task: HeldTask, holder: Holder, at: string): string | undefined {
  const running = runningAttempt(task);
  if (holder.fence !== fenceOf(task)) return `the task's fence is ${fenceOf(task)}, not ${holder.fence}`;
  if (!running) return task.attempts.at(-1)?.result ? 'it already has a result' : 'its lease has lapsed';
  if (running.actor !== holder.actor) return 'another actor made it';
  if (running.worker !== (holder.worker ?? running.worker)) return 'another worker made it';
  if (running.id !== (holder.attempt ?? running.id)) return 'another attempt holds the fence';
  return at < (task.leaseExpiresAt ?? at) ? undefined : 'its lease has lapsed';
}

function requireCurrent(task: HeldTask, holder: Holder, at: string): HeldAttempt {
  const reason = whyNotCurrent(task, holder, at);
  if (reason)
    throw new DecklogError(
      'conflict',
      `The claim is not current: ${reason}.`,
      'Drop the work, and claim again.',
    );
  return runningAttempt(task) as HeldAttempt;
}

/** For a call that starts more work. */
export function requireWanted(task: HeldTask, holder: Holder, at: string): HeldAttempt {
  const attempt = requireCurrent(task, holder, at);
  if (task.cancelRequestedAt === null) return attempt;
  throw new DecklogError(
    'conflict',
    'The task is being cancelled.',
    'Send a result with the status cancelled.',
  );
}

/** When the lease lapses or the backoff ends. Null for a task that waits for neither. */
export function nextCommandAt({ leaseExpiresAt, retryAt }: HeldTask): string | null {
  return leaseExpiresAt ?? retryAt;
}

export function decideDueCommand(task: HeldTask, at: string): TaskEvent[] {
  const dueAt = nextCommandAt(task);
  if (dueAt === null || at < dueAt) return [];
  const attempt = runningAttempt(task);
  if (!attempt) return [{ type: 'retry-released' }];
  return [{ type: 'lease-lapsed', attempt: attempt.id }, ...(giveUp(task) ?? [])];
}

/** Ends a task whose attempt came to nothing, unless it is to be tried again. */
export function giveUp(task: HeldTask): TaskEvent[] | null {
  if (task.cancelRequestedAt !== null) return [{ type: 'task-ended', ending: 'cancelled' }];
  return fenceOf(task) >= task.spec.maxAttempts ? [{ type: 'task-ended', ending: 'failed' }] : null;
}
