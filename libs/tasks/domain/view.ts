import { BUDGET_REASONS, status, Status } from '../../contracts/index.js';
import type { ResultStatus } from '../../contracts/tasks/result.js';
import { Attempt, RoundCheck, Task } from '../../contracts/tasks/task.js';
import { tryOf } from './claims.js';
import { fenceOf, stateOf, type HeldAttempt, type HeldTask } from './task.js';

const FAILURES: Partial<Record<ResultStatus, string>> = {
  refused: 'The model declined the task. Its result says why.',
  incomplete: 'The work was left unfinished. Its result says why.',
  timed_out: 'It ran out of time. Its submitter can allow more.',
  provider_error:
    'The agent or its model gave an error. If that lasts, an admin must mend the seat or the worker.',
  invalid_output: "The model's answer was not in the form that was asked for.",
};

/** By the code of a result's error, where that says more than its status. */
const CAUSES: Partial<Record<string, string>> = {
  budget_spent: 'Its budget is spent. Its submitter can raise it, and go on.',
  person_cap_reached: BUDGET_REASONS['person-cap-reached'],
  installation_cap_reached: BUDGET_REASONS['installation-cap-reached'],
  work_conflicts: 'The work of the tasks that it comes after conflicts. Its result names the files.',
};

export function viewOf(task: HeldTask, hindrance?: Status): Task {
  const { id, spec, submitter, submittedAt, warnings, retryAt, attempts, ending } = task;
  const { lastFence, keptBy, blockedBy, spent, change, landing } = task;
  const lastResult = attempts.at(-1)?.result ?? null;
  const endedByResult = ending === 'cancelled' ? lastResult?.status === 'cancelled' : ending !== null;
  return {
    id,
    state: stateOf(task),
    status: statusOfTask(task, hindrance),
    ...spec,
    submitter,
    submittedAt,
    warnings,
    cancelRequested: task.cancelRequestedAt !== null,
    fence: fenceOf(task),
    ...{ retryAt, lastFence, keptBy, blockedBy, spent, change, landing },
    attempts: attempts.map(({ liveConversation, liveCheck, hasAbandonedCheck, ...attempt }) => ({
      ...attempt,
      checks: checksOf(attempt),
    })),
    result: endedByResult ? lastResult : null,
  };
}

/** A worker may run checks by its own means, so its result has the last word on the last round. */
function checksOf({ checks, result }: Pick<Attempt, 'checks' | 'result'>): RoundCheck[] {
  if (!result?.checks) return checks;
  const round = checks.at(-1)?.round ?? 1;
  return [
    ...checks.filter((check) => check.round < round),
    ...result.checks.map((check) => ({ ...check, round })),
  ];
}

/**
 * The hindrance is its conversation's status, if that needs a person or is uncertain, or why it stays queued. Webhooks
 * send the reason, so it holds nothing that a person or a model wrote.
 */
export function statusOfTask(task: HeldTask, hindrance?: Status): Status {
  const { submittedAt, cancelRequestedAt, spec } = task;
  const last = task.attempts.at(-1);
  const state = stateOf(task);
  const since = last?.endedAt ?? last?.startedAt ?? submittedAt;
  if (state === 'completed') return statusOfCompleted(task, since);
  if (task.blockedBy !== null) {
    const reason = `It did not run, since task ${task.blockedBy} failed or was cancelled. If that is retried, this follows.`;
    return status('failed', task.endedAt ?? since, reason, 'submit-again');
  }
  if (state === 'failed') {
    const evidence = last?.result ? 'read-result' : 'read-log';
    return status('failed', since, failureOf(last), evidence, 'retry', 'submit-again');
  }
  if (state === 'cancelled') {
    const latest = cancelRequestedAt !== null && cancelRequestedAt > since ? cancelRequestedAt : since;
    return status('cancelled', latest, null, 'retry', 'submit-again');
  }
  if (hindrance?.state === 'uncertain') return { ...hindrance, next: ['open-conversation'] };
  if (cancelRequestedAt !== null) return status('stopping', cancelRequestedAt, 'It is being cancelled.');
  if (state === 'stopping')
    return status('stopping', since, 'What its last attempt left running is being stopped.', 'cancel');
  if (task.awaitsOthers)
    return status('queued', since, 'It waits for the tasks that it comes after.', 'cancel');
  if (state === 'queued')
    return status(
      'queued',
      since,
      hindrance?.reason ??
        (tryOf(task) > 0 ? `${failureOf(last)} It will be tried again.` : 'It waits for a worker.'),
      'cancel',
    );
  if (hindrance) {
    const isApproval = hindrance.next.includes('answer-approval');
    return { ...hindrance, next: [isApproval ? 'answer-approval' : 'open-conversation', 'cancel'] };
  }

  if (task.keptBy !== null)
    return status(
      'needs-you',
      since,
      'A person keeps control of its agent. It goes on when that is handed back.',
      'open-conversation',
      'cancel',
    );

  const round = last?.checks.findLast(({ exit }) => exit !== 0)?.round ?? 0;
  const doing = [
    ...(tryOf(task) > 1 ? [`This is try ${tryOf(task)} of ${spec.maxAttempts}.`] : []),
    ...(round > 0 && round <= spec.fixRounds
      ? [`A check failed, so this is fix round ${round} of ${spec.fixRounds}.`]
      : []),
    ...(last?.liveCheck ? ['A check is running.'] : []),
  ];
  return status(
    'working',
    since,
    doing.join(' ') || null,
    last?.conversation ? 'open-conversation' : 'read-log',
    'cancel',
  );
}

function statusOfCompleted({ landing }: HeldTask, since: string): Status {
  switch (landing?.state) {
    case 'under-way':
      return status('working', since, 'It is completed, and is being landed.', 'read-result');
    case 'held':
      return status(
        'needs-you',
        since,
        `It is completed, and waits for a person to land it. ${landing.detail ?? ''}`,
        'review',
      );
    case 'failed':
      return status(
        'needs-you',
        since,
        'It is completed, but could not land. Its landing says why.',
        'review',
      );
    default:
      return status('finished', since, null, 'read-result');
  }
}

function failureOf(attempt: HeldAttempt | undefined): string {
  if (!attempt?.result) return 'Its worker went silent. An admin can see whether one is running.';
  const code = attempt.result.error?.code ?? '';
  if (Object.hasOwn(CAUSES, code)) return CAUSES[code] as string;
  const failed = attempt.result.checks?.find(({ exit }) => exit !== 0);
  if (failed && attempt.result.status === 'incomplete')
    return `A check failed, with exit code ${failed.exit}.`;
  return FAILURES[attempt.result.status] ?? 'Its attempt failed.';
}
