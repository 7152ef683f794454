import { DecklogError } from '../../../contracts/index.js';
import { PAYLOAD_CHECK, type Check } from '../../../contracts/tasks/index.js';
import { requireWanted, type Holder } from '../claims/claims.js';
import { attemptOf, type TaskEvent } from '../task-events.js';
import {
  attemptsToStop,
  type Authorisation,
  type HeldAttempt,
  type HeldTask,
  type OrderedCheck,
} from '../task.js';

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
