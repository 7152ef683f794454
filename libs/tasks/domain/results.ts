import { canonicalJson } from '../../contracts/digest.js';
import { DecklogError, type Spent } from '../../contracts/index.js';
import { Result } from '../../contracts/tasks/result.js';
import { giveUp, tryOf, whyNotCurrent } from './claims.js';
import type { TaskEvent } from './decider.js';
import { attemptOf, secondsAfter, type HeldTask } from './task.js';

const MAX_STORED_REFUSALS = 100;
const MAX_BACKOFF_SECONDS = 300;

/** A refusal has events too: it is stored for audit before the worker hears of it. */
export interface Verdict {
  events: TaskEvent[];
  refusal?: string;
}

export function judgeResult(
  task: HeldTask,
  result: Result,
  actor: string,
  at: string,
  spent?: Spent,
): Verdict {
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
  return {
    events: [{ type: 'result-accepted', result, ...(spent && { spent }) }, ...consequences(task, result, at)],
  };
}

function isRepeat({ attempts }: HeldTask, result: Result, actor: string): boolean {
  const attempt = attempts.find(({ id }) => id === result.attempt);
  return attempt?.actor === actor && canonicalJson(attempt.result) === canonicalJson(result);
}

/** A worker may run checks by its own means, but cannot overrule the host's latest run of one. */
function contradiction(task: HeldTask, { status, attempt }: Result): string | undefined {
  const latest = new Map(attemptOf(task, attempt).checks.map((check) => [check.command, check]));
  const failed = [...latest.values()].find(({ exit }) => exit !== 0);
  return status === 'completed' && failed ? `the check "${failed.command}" failed on the host` : undefined;
}

function requireAnswersTask({ spec }: HeldTask, { kind, status, checks = [] }: Result): void {
  if (kind !== spec.kind)
    throw new DecklogError('invalid_input', `result.kind must be ${spec.kind}, as the task's is`);
  const missing = spec.checks.find((wanted) => !checks.some(({ command }) => command === wanted));
  if (status === 'completed' && missing !== undefined)
    throw new DecklogError('invalid_input', `result.checks lacks "${missing}", which the task asked for`);
}

function consequences(task: HeldTask, { status }: Result, at: string): TaskEvent[] {
  switch (status) {
    case 'completed':
      return [{ type: 'task-ended', ending: status }, ...holdIfCancelled(task)];
    case 'cancelled':
      return [{ type: 'task-ended', ending: status }];
    case 'refused':
    case 'incomplete':
      return [{ type: 'task-ended', ending: 'failed' }];
    case 'provider_error':
    case 'timed_out':
    case 'invalid_output': {
      const retryAt = secondsAfter(at, Math.min(4 ** (tryOf(task) - 1), MAX_BACKOFF_SECONDS));
      return giveUp(task) ?? [{ type: 'retry-scheduled', retryAt }];
    }
  }
}

/** A worker hears of a cancel only with its next heartbeat. The verdict stands, but whoever cancelled wants no landing. */
function holdIfCancelled({ spec, cancelRequestedAt }: HeldTask): TaskEvent[] {
  if (!spec.land || cancelRequestedAt === null) return [];
  return [{ type: 'landing-noted', landing: { state: 'held', detail: 'It was cancelled as it finished.' } }];
}
