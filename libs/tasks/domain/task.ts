import { produce } from 'immer';
import type { SeatOffer, WorkspaceOffer } from '../../contracts/index.js';
import type { Attempt, Check, Result, TaskSpec, TaskState } from '../../contracts/tasks/index.js';
import type { Decider } from '../../event-sourcing/index.js';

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

export function secondsAfter(time: string, seconds: number): string {
  return new Date(Date.parse(time) + seconds * 1000).toISOString();
}

type Submitted = Pick<HeldTask, 'id' | 'spec' | 'submitter' | 'submissionDigest' | 'warnings'>;
export type NewAttempt = Pick<Attempt, 'id' | 'fence' | 'worker' | 'actor' | 'execution'>;
type RefusedResult = Pick<Result, 'id' | 'worker' | 'fence' | 'attempt' | 'status'>;

type LaterEvent =
  | { type: 'task-claimed' | 'task-resumed'; attempt: NewAttempt; leaseExpiresAt: string }
  | { type: 'claim-withdrawn' }
  | { type: 'lease-renewed'; leaseExpiresAt: string }
  | { type: 'lease-lapsed'; attempt: string }
  | ({ type: 'conversation-authorised'; attempt: string } & Authorisation)
  | { type: 'conversation-stopped'; attempt: string }
  | { type: 'check-ordered'; attempt: string; check: OrderedCheck }
  | { type: 'check-finished'; attempt: string; check: Check }
  | { type: 'check-abandoned'; attempt: string }
  | { type: 'result-accepted'; result: Result }
  | { type: 'result-refused'; result: RefusedResult; reason: string }
  | { type: 'retry-scheduled'; retryAt: string }
  | { type: 'retry-released' }
  | { type: 'cancel-requested' }
  | { type: 'task-ended'; ending: Ending };

export type TaskEvent = ({ type: 'task-submitted' } & Submitted) | LaterEvent;

export const taskStreams: Decider<HeldTask | null, TaskEvent> = {
  category: 'task',
  types: {
    'task-submitted': true,
    'task-claimed': true,
    'task-resumed': true,
    'claim-withdrawn': true,
    'lease-renewed': true,
    'lease-lapsed': true,
    'conversation-authorised': true,
    'conversation-stopped': true,
    'check-ordered': true,
    'check-finished': true,
    'check-abandoned': true,
    'result-accepted': true,
    'result-refused': true,
    'retry-scheduled': true,
    'retry-released': true,
    'cancel-requested': true,
    'task-ended': true,
  },
  initial: null,
  evolve(task, event, at) {
    if (event.type === 'task-submitted') return submitted(event, at);
    if (!task) throw new Error(`A task's stream begins with ${event.type}, not with its submission.`);
    return produce(task, (draft) => apply(draft, event, at));
  },
};

function submitted({ id, spec, submitter, submissionDigest, warnings }: Submitted, at: string): HeldTask {
  return {
    ...{ id, spec, submitter, submissionDigest, warnings },
    submittedAt: at,
    cancelRequestedAt: null,
    attempts: [],
    leaseExpiresAt: null,
    retryAt: null,
    ending: null,
    storedRefusals: 0,
  };
}

function apply(task: HeldTask, event: LaterEvent, at: string): void {
  const change = (id: string, changes: Partial<HeldAttempt>): void =>
    void Object.assign(attemptOf(task, id), changes);
  switch (event.type) {
    case 'task-claimed':
    case 'task-resumed':
      for (const { id, state } of task.attempts)
        if (state === 'running') change(id, { state: 'resumed', endedAt: at });
      task.attempts.push(begun(event.attempt, at));
      task.leaseExpiresAt = event.leaseExpiresAt;
      break;
    case 'claim-withdrawn':
      task.attempts.pop();
      task.leaseExpiresAt = null;
      break;
    case 'lease-renewed':
      task.leaseExpiresAt = event.leaseExpiresAt;
      break;
    case 'lease-lapsed':
      change(event.attempt, { state: 'lapsed', endedAt: at });
      task.leaseExpiresAt = null;
      break;
    case 'conversation-authorised': {
      const { conversation, placement } = event;
      change(event.attempt, { conversation, liveConversation: { conversation, placement } });
      break;
    }
    case 'conversation-stopped':
      change(event.attempt, { liveConversation: null });
      break;
    case 'check-ordered':
      change(event.attempt, { liveCheck: event.check });
      break;
    case 'check-finished':
      attemptOf(task, event.attempt).checks.push(event.check);
      change(event.attempt, { liveCheck: null });
      break;
    case 'check-abandoned':
      change(event.attempt, { liveCheck: null, hasAbandonedCheck: true });
      break;
    case 'result-accepted':
      change(event.result.attempt, { state: 'reported', endedAt: at, result: event.result });
      task.leaseExpiresAt = null;
      break;
    case 'result-refused':
      task.storedRefusals += 1;
      break;
    case 'retry-scheduled':
      task.retryAt = event.retryAt;
      break;
    case 'retry-released':
      task.retryAt = null;
      break;
    case 'cancel-requested':
      task.cancelRequestedAt = at;
      break;
    case 'task-ended':
      task.ending = event.ending;
      task.retryAt = null;
      break;
  }
}

function begun(attempt: NewAttempt, at: string): HeldAttempt {
  return {
    ...attempt,
    conversation: null,
    state: 'running',
    startedAt: at,
    endedAt: null,
    checks: [],
    result: null,
    liveConversation: null,
    liveCheck: null,
    hasAbandonedCheck: false,
  };
}

/** For ids that come from events or from the state, where a miss is a bug and not a bad request. */
export function attemptOf({ attempts }: HeldTask, id: string): HeldAttempt {
  const attempt = attempts.find((candidate) => candidate.id === id);
  if (!attempt) throw new Error(`The task has no attempt ${id}.`);
  return attempt;
}
