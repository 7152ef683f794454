import { canonicalJson } from '../../../contracts/digest.js';
import { DecklogError } from '../../../contracts/index.js';
import type { Result } from '../../../contracts/tasks/index.js';
import { whyNotCurrent } from '../claims/claims.js';
import { giveUp } from '../claims/duties.js';
import { attemptOf, type TaskEvent } from '../task-events.js';
import { secondsAfter, type HeldTask } from '../task.js';

const MAX_STORED_REFUSALS = 100;
const MAX_BACKOFF_SECONDS = 300;

/** A refusal has events too: it is stored for audit before the worker hears of it. */
export interface Verdict {
  events: TaskEvent[];
  refusal?: string;
}

export function judgeResult(task: HeldTask, result: Result, actor: string, at: string): Verdict {
  if (isRepeat(task, result, actor)) return { events: [] };
  const { id, worker, fence, attempt, status } = result;
  const reason = whyNotCurrent(task, { actor, worker, fence, attempt }, at) ?? contradiction(task, result);
  if (reason) {
    const refused: TaskEvent = {
      type: 'result-refused',
      result: { id, worker, fence, attempt, status },
      reason,
    };
    return { events: task.storedRefusals < MAX_STORED_REFUSALS ? [refused] : [], refusal: reason };
  }
  requireAnswersTask(task, result);
  return { events: [{ type: 'result-accepted', result }, ...consequences(task, result, at)] };
}

function isRepeat({ attempts }: HeldTask, result: Result, actor: string): boolean {
  const attempt = attempts.find(({ id }) => id === result.attempt);
  return attempt?.actor === actor && canonicalJson(attempt.result) === canonicalJson(result);
}

/** A worker may run checks by its own means, but cannot overrule one that it had the host run. */
function contradiction(task: HeldTask, { status, attempt }: Result): string | undefined {
  const failed = attemptOf(task, attempt).checks.find(({ exit }) => exit !== 0);
  return status === 'completed' && failed ? `the check "${failed.command}" failed on the host` : undefined;
}

function requireAnswersTask({ spec }: HeldTask, { kind, status, checks = [] }: Result): void {
  if (kind !== spec.kind)
    throw new DecklogError('invalid_input', `result.kind must be ${spec.kind}, as the task's is`);
  const missing = spec.checks.find((wanted) => !checks.some(({ command }) => command === wanted));
  if (status === 'completed' && missing !== undefined)
    throw new DecklogError('invalid_input', `result.checks lacks "${missing}", which the task asked for`);
}

function consequences(task: HeldTask, { status, fence }: Result, at: string): TaskEvent[] {
  switch (status) {
    case 'completed':
    case 'cancelled':
      return [{ type: 'task-ended', ending: status }];
    case 'refused':
    case 'incomplete':
      return [{ type: 'task-ended', ending: 'failed' }];
    case 'provider_error':
    case 'timed_out':
    case 'invalid_output': {
      const retryAt = secondsAfter(at, Math.min(4 ** (fence - 1), MAX_BACKOFF_SECONDS));
      return giveUp(task) ?? [{ type: 'retry-scheduled', retryAt }];
    }
  }
}
