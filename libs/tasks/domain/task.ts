import type { SeatOffer, WorkspaceOffer } from '../../contracts/index.js';
import type { Attempt, Task, TaskSpec, TaskState } from '../../contracts/tasks/index.js';

export type Ending = Extract<TaskState, 'completed' | 'failed' | 'cancelled'>;

/** All that it takes to start an attempt's conversation, so that any server can finish doing so. */
export interface Authorisation {
  conversation: string;
  placement: { host: string; incarnation: string; seat: SeatOffer; workspace: WorkspaceOffer };
}

export interface OrderedCheck {
  id: string;
  command: string;
  host: string;
  /** The one start of the host that may run it. A later one cannot know whether it has run. */
  incarnation: string;
}

export interface HeldAttempt extends Attempt {
  /** Kept until the conversation is known to have stopped. */
  liveConversation: Authorisation | null;
  /** Kept until the check has finished, or its processes were ended. */
  liveCheck: OrderedCheck | null;
  hasAbandonedCheck: boolean;
}

export interface HeldTask {
  id: string;
  spec: TaskSpec;
  submitter: string;
  submittedAt: string;
  /** Tells a repeated submission from another that reuses its idempotency key. */
  submissionDigest: string;
  warnings: string[];
  cancelRequestedAt: string | null;
  attempts: HeldAttempt[];
  /** Null while no attempt runs. */
  leaseExpiresAt: string | null;
  retryAt: string | null;
  ending: Ending | null;
  storedRefusals: number;
}

export function runningAttempt({ attempts }: HeldTask): HeldAttempt | undefined {
  return attempts.find(({ state }) => state === 'running');
}

export function fenceOf({ attempts }: HeldTask): number {
  return attempts.at(-1)?.fence ?? 0;
}

/** The attempts that may do no more work, but whose agent or check may still be running. */
export function attemptsToStop({ attempts, cancelRequestedAt }: HeldTask): HeldAttempt[] {
  return attempts
    .filter(({ state }) => state !== 'running' || cancelRequestedAt !== null)
    .filter(({ liveConversation, liveCheck }) => liveConversation ?? liveCheck);
}

/** `queued` and `cancelled` both promise that nothing runs, so they wait for the proof. A verdict does not. */
export function stateOf(task: HeldTask): TaskState {
  if (runningAttempt(task)) return 'running';
  if (task.ending === 'completed' || task.ending === 'failed') return task.ending;
  return attemptsToStop(task).length > 0 ? 'stopping' : (task.ending ?? 'queued');
}

export function viewOf(task: HeldTask): Task {
  const { id, spec, submitter, submittedAt, warnings, retryAt, attempts, ending } = task;
  const lastResult = attempts.at(-1)?.result ?? null;
  const endedByResult = ending === 'cancelled' ? lastResult?.status === 'cancelled' : ending !== null;
  return {
    id,
    state: stateOf(task),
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

export function secondsAfter(time: string, seconds: number): string {
  return new Date(Date.parse(time) + seconds * 1000).toISOString();
}
