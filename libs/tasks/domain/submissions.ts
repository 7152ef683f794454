import { digestOf } from '../../contracts/digest.js';
import { Actor, DecklogError, type TokenScope } from '../../contracts/index.js';
import { Retry } from '../../contracts/tasks/task.js';
import type { TaskEvent } from './decider.js';
import { specify, type Submit } from './specify.js';
import { attemptsToStop, runningAttempt, stateOf, type Ending, type HeldTask } from './task.js';

/** An idempotency key decides the task's id, so a repeat finds the task already there. */
export function submit(task: HeldTask | null, command: Submit): TaskEvent[] {
  const { id, submitter, token, submission } = command;
  const submissionDigest = digestOf(submission);
  if (!task)
    return [
      {
        type: 'task-submitted',
        id,
        submitter: submitter.id,
        ...(token && { token }),
        submissionDigest,
        ...specify(command),
      },
    ];
  if (task.submissionDigest === submissionDigest) return [];
  throw new DecklogError(
    'conflict',
    `That Idempotency-Key made task ${id}, from a different submission.`,
    'Use a new key for a new task.',
  );
}

/** A running attempt is left to report how it ended, or to lapse. One that another holds up would come back with that. */
export function cancel(task: HeldTask): TaskEvent[] {
  if ((task.ending !== null && task.blockedBy === null) || task.cancelRequestedAt !== null) return [];
  if (runningAttempt(task)) return [{ type: 'cancel-requested' }];
  return [{ type: 'cancel-requested' }, { type: 'task-ended', ending: 'cancelled' }];
}

/** Its agent and its landing act in the submitter's name, so no other member may set them going. */
export function retry(
  task: HeldTask,
  { id, role, scope, token }: Actor & { scope?: TokenScope; token: string | null },
  wish: Retry,
  isSpent: boolean,
): TaskEvent[] {
  if (id !== task.submitter && role !== 'admin')
    throw new DecklogError(
      'forbidden',
      "Only the task's submitter or an admin may retry it.",
      'Submit it again as your own.',
    );
  if (scope && token !== task.token && (task.spec.land || wish.budget !== undefined))
    throw new DecklogError(
      'forbidden',
      'This token cannot land, or change the budget of, a task that it did not submit.',
      'Use one without a scope.',
    );
  if (task.ending === null || task.ending === 'completed')
    throw new DecklogError(
      'refused',
      `Only a task that failed or was cancelled can be retried, and this one is ${stateOf(task)}.`,
    );
  if (task.blockedBy !== null)
    throw new DecklogError(
      'refused',
      `It comes after task ${task.blockedBy}, which did not finish.`,
      'Retry that one, and this one follows.',
    );
  if (isSpent)
    throw new DecklogError(
      'refused',
      "The task's budget is spent.",
      'Retry it with a budget above what it has cost.',
    );
  return [{ type: 'task-retried', ...wish }];
}

/** What the tasks that it comes after mean for it. One that is being landed is waited for, since its work is on the move. */
export function followOrder(task: HeldTask, find: (id: string) => HeldTask | undefined): TaskEvent[] {
  if (!isInOrder(task)) return [];
  const { after } = task.spec;
  // One that was erased will never be completed.
  const failed = after.find((id) => ![null, 'completed'].includes(find(id)?.ending as Ending));
  if (failed === task.blockedBy) return [];
  if (failed)
    return [
      { type: 'prerequisite-failed', task: failed },
      { type: 'task-ended', ending: 'failed' },
    ];
  if (task.blockedBy !== null) return [{ type: 'task-retried' }];
  const isDone = (other: HeldTask | undefined): boolean =>
    other?.ending === 'completed' &&
    attemptsToStop(other).length === 0 &&
    other.landing?.state !== 'under-way';
  return after.map(find).every(isDone) ? [{ type: 'prerequisites-completed' }] : [];
}

export function isInOrder({ awaitsOthers, ending, blockedBy }: HeldTask): boolean {
  return awaitsOthers && (ending === null || blockedBy !== null);
}
