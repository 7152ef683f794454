import { canonicalJson } from '../../contracts/digest.js';
import { DecklogError } from '../../contracts/index.js';
import { PAYLOAD_CHECK, type Check, type Result } from '../../contracts/tasks/index.js';
import { giveUp, requireWanted, whyNotCurrent, type Holder } from './claims.js';
import {
  attemptOf,
  attemptsToStop,
  secondsAfter,
  type Authorisation,
  type HeldAttempt,
  type HeldTask,
  type OrderedCheck,
  type TaskEvent,
} from './task.js';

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

/** Each of the task's own commands runs once in an attempt, one at a time. */
export function orderCheck(task: HeldTask, holder: Holder, check: OrderedCheck, at: string): TaskEvent[] {
  const { id, checks, conversation, liveCheck, hasAbandonedCheck } = requireAlone(task, holder, at);
  const { command } = check;
  if (command === PAYLOAD_CHECK || !task.spec.checks.includes(command))
    throw new DecklogError('invalid_input', "check.command is not one of the task's commands");
  if (task.spec.isolation === 'worktree' && conversation === null)
    throw new DecklogError(
      'refused',
      "The task's checks run in its worktree.",
      'Open its conversation first.',
    );
  if (liveCheck?.command === command || checks.some((done) => done.command === command)) return [];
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

export function noteConversationStopped(task: HeldTask, attempt: string): TaskEvent[] {
  return attemptOf(task, attempt).liveConversation ? [{ type: 'conversation-stopped', attempt }] : [];
}

/** After a resume, the new attempt keeps out of the workspace until the old one has left it. */
function requireAlone(task: HeldTask, holder: Holder, at: string): HeldAttempt {
  const attempt = requireWanted(task, holder, at);
  if (attemptsToStop(task).length === 0) return attempt;
  throw new DecklogError('busy', 'An earlier attempt is still being stopped.', 'Try again shortly.');
}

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
