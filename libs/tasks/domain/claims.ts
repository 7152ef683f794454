import { DecklogError } from '../../contracts/index.js';
import { PAYLOAD_CHECK, type Check, type ClaimRef } from '../../contracts/tasks/index.js';
import { TaskChange } from '../../contracts/tasks/task.js';
import type { NewAttempt, TaskEvent } from './decider.js';
import {
  attemptOf,
  attemptsToStop,
  fenceOf,
  runningAttempt,
  secondsAfter,
  stateOf,
  type Authorisation,
  type HeldAttempt,
  type HeldTask,
  type OrderedCheck,
} from './task.js';

/** How long after a cancel or a timeout a worker can still renew its lease, to report how the attempt ended. */
const WIND_DOWN_SECONDS = 30;
/** A resume does not count against `maxAttempts`, so this is what ends a worker that keeps crashing. */
const MAX_RESUMES = 20;

/** Who says that it holds the current claim. What it leaves out is not compared. */
export type Holder = { actor: string; fence: number; worker?: string } & Partial<ClaimRef>;
export type Claimant = Omit<NewAttempt, 'fence'> & { leaseSeconds: number };

export function isClaimable(task: HeldTask): boolean {
  return stateOf(task) === 'queued' && task.retryAt === null && !task.awaitsOthers;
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
export function renewLease(
  task: HeldTask,
  holder: Holder & { waitedSeconds?: number },
  leaseSeconds: number,
  at: string,
): TaskEvent[] {
  const { startedAt } = requireCurrent(task, holder, at);
  const shouldEndAt =
    task.cancelRequestedAt ?? secondsAfter(startedAt, task.spec.timeoutSeconds + (holder.waitedSeconds ?? 0));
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

/** Which of its `maxAttempts` the task is at, since it was submitted or a person retried it. */
export function tryOf(task: HeldTask): number {
  return fenceOf(task) - task.lastFence + task.spec.maxAttempts;
}

/** Ends a task whose attempt came to nothing, unless it is to be tried again. */
export function giveUp(task: HeldTask): TaskEvent[] | null {
  if (task.cancelRequestedAt !== null) return [{ type: 'task-ended', ending: 'cancelled' }];
  return fenceOf(task) >= task.lastFence ? [{ type: 'task-ended', ending: 'failed' }] : null;
}

/** A claim is good for one conversation. Asking again changes nothing. */
export function authoriseConversation(
  task: HeldTask,
  holder: Holder,
  authorisation: Authorisation,
  at: string,
): TaskEvent[] {
  const { id, conversation } = requireAlone(task, holder, at);
  return conversation === null ? [{ type: 'conversation-authorised', attempt: id, ...authorisation }] : [];
}

/** Each of the task's own commands runs once in a round, one at a time. */
export function orderCheck(task: HeldTask, holder: Holder, check: OrderedCheck, at: string): TaskEvent[] {
  const { id, checks, conversation, liveCheck, hasAbandonedCheck } = requireAlone(task, holder, at);
  const { command, round } = check;
  if (command === PAYLOAD_CHECK || !task.spec.checks.includes(command))
    throw new DecklogError('invalid_input', "check.command is not one of the task's commands");
  if (task.spec.isolation === 'worktree' && conversation === null)
    throw new DecklogError(
      'refused',
      "The task's checks run in its worktree.",
      'Open its conversation first.',
    );
  if ([liveCheck, ...checks].some((known) => known?.command === command && known.round === round)) return [];
  if (checks.some((done) => done.round > round))
    throw new DecklogError('invalid_input', 'check.round is over, since a later one has begun');
  if (liveCheck) throw new DecklogError('busy', 'Another check of this attempt is running.', 'Wait for it.');
  if (hasAbandonedCheck)
    throw new DecklogError(
      'refused',
      'A check of this attempt was cut off, since its host was restarted or forgotten.',
      'End the attempt, and the task is retried.',
    );
  return [{ type: 'check-ordered', attempt: id, check }];
}

/** A check that was ended with its attempt says nothing of the work, so its outcome is not kept. */
export function finishCheck(task: HeldTask, attempt: string, check: Check): TaskEvent[] {
  const held = attemptOf(task, attempt);
  const counts = held.liveCheck?.command === check.command && !attemptsToStop(task).includes(held);
  return counts ? [{ type: 'check-finished', attempt, check }] : [];
}

export function abandonCheck(task: HeldTask, attempt: string): TaskEvent[] {
  return attemptOf(task, attempt).liveCheck ? [{ type: 'check-abandoned', attempt }] : [];
}

export function keepControl(task: HeldTask, by: string | null): TaskEvent[] {
  if (task.ending !== null)
    throw new DecklogError('refused', 'The task has ended, so no worker steers its agent.');
  if (by === task.keptBy) return [];
  return [by === null ? { type: 'control-handed-back' } : { type: 'control-kept', by }];
}

export function noteConversationStopped(
  task: HeldTask,
  attempt: string,
  change: TaskChange | null,
): TaskEvent[] {
  if (!attemptOf(task, attempt).liveConversation) return [];
  const stopped: TaskEvent = { type: 'conversation-stopped', attempt };
  return (change ?? task.change) ? [stopped, { type: 'change-measured', change }] : [stopped];
}

/** After a resume, the new attempt keeps out of the workspace until the old one has left it. */
function requireAlone(task: HeldTask, holder: Holder, at: string): HeldAttempt {
  const attempt = requireWanted(task, holder, at);
  if (attemptsToStop(task).length === 0) return attempt;
  throw new DecklogError('busy', 'An earlier attempt is still being stopped.', 'Try again shortly.');
}
