import type { TaskEvent } from '../task-events.js';
import { fenceOf, runningAttempt, type HeldTask } from '../task.js';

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
