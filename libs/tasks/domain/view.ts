import { status, Status } from '../../contracts/index.js';
import type { ResultStatus } from '../../contracts/tasks/result.js';
import { Task } from '../../contracts/tasks/task.js';
import { fenceOf, stateOf, type HeldAttempt, type HeldTask } from './task.js';

const FAILURES: Partial<Record<ResultStatus, string>> = {
  refused: 'The model declined the task. Its result says why.',
  incomplete: 'The work was left unfinished. Its result says why.',
  timed_out: 'It ran out of time. Its submitter can allow more.',
  provider_error:
    'The agent or its model gave an error. If that lasts, an admin must mend the seat or the worker.',
  invalid_output: "The model's answer was not in the form that was asked for.",
};

export function viewOf(task: HeldTask, hindrance?: Status): Task {
  const { id, spec, submitter, submittedAt, warnings, retryAt, attempts, ending } = task;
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
    retryAt,
    attempts: attempts.map(({ liveConversation, liveCheck, hasAbandonedCheck, ...attempt }) => ({
      ...attempt,
      checks: attempt.result?.checks ?? attempt.checks,
    })),
    result: endedByResult ? lastResult : null,
  };
}

/**
 * The hindrance is the status of its agent's conversation, if that needs a person or is uncertain. Webhooks send the
 * reason, so it holds nothing that a person or a model wrote.
 */
export function statusOfTask(task: HeldTask, hindrance?: Status): Status {
  const { submittedAt, cancelRequestedAt, spec } = task;
  const last = task.attempts.at(-1);
  const state = stateOf(task);
  const since = last?.endedAt ?? last?.startedAt ?? submittedAt;
  if (state === 'completed') return status('finished', since, null, 'read-result');
  if (state === 'failed') {
    const evidence = last?.result ? 'read-result' : 'read-log';
    return status('failed', since, failureOf(last), evidence, 'submit-again');
  }
  if (state === 'cancelled') {
    const latest = cancelRequestedAt !== null && cancelRequestedAt > since ? cancelRequestedAt : since;
    return status('cancelled', latest, null, 'submit-again');
  }
  if (hindrance?.state === 'uncertain') return { ...hindrance, next: ['open-conversation'] };
  if (cancelRequestedAt !== null) return status('stopping', cancelRequestedAt, 'It is being cancelled.');
  if (state === 'stopping')
    return status('stopping', since, 'What its last attempt left running is being stopped.', 'cancel');
  if (state === 'queued')
    return status(
      'queued',
      since,
      last ? `${failureOf(last)} It will be tried again.` : 'It waits for a worker.',
      'cancel',
    );
  if (hindrance) {
    const isApproval = hindrance.next.includes('answer-approval');
    return { ...hindrance, next: [isApproval ? 'answer-approval' : 'open-conversation', 'cancel'] };
  }

  const doing = [
    ...(fenceOf(task) > 1 ? [`This is try ${fenceOf(task)} of ${spec.maxAttempts}.`] : []),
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

function failureOf(attempt: HeldAttempt | undefined): string {
  if (!attempt?.result) return 'Its worker went silent. An admin can see whether one is running.';
  const failed = attempt.result.checks?.find(({ exit }) => exit !== 0);
  if (failed && attempt.result.status === 'incomplete')
    return `A check failed, with exit code ${failed.exit}.`;
  return FAILURES[attempt.result.status] ?? 'Its attempt failed.';
}
