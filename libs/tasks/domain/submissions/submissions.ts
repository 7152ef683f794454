import { digestOf } from '../../../contracts/digest.js';
import { DecklogError } from '../../../contracts/index.js';
import type { Submission } from '../../../contracts/tasks/index.js';
import type { TaskEvent } from '../task-events.js';
import { runningAttempt, type HeldTask } from '../task.js';
import { specify, type Surroundings } from './specify.js';

export interface Submit extends Surroundings {
  id: string;
  submitter: string;
  submission: Submission;
}

/** An idempotency key decides the task's id, so a repeat finds the task already there. */
export function submit(task: HeldTask | null, command: Submit): TaskEvent[] {
  const { id, submitter, submission } = command;
  const submissionDigest = digestOf(submission);
  if (!task)
    return [{ type: 'task-submitted', id, submitter, submissionDigest, ...specify(submission, command) }];
  if (task.submissionDigest === submissionDigest) return [];
  throw new DecklogError(
    'conflict',
    `That Idempotency-Key made task ${id}, from a different submission.`,
    'Use a new key for a new task.',
  );
}

/** A running attempt is left to report how it ended, or to lapse. */
export function cancel(task: HeldTask): TaskEvent[] {
  if (task.ending !== null || task.cancelRequestedAt !== null) return [];
  if (runningAttempt(task)) return [{ type: 'cancel-requested' }];
  return [{ type: 'cancel-requested' }, { type: 'task-ended', ending: 'cancelled' }];
}
