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
  /** The id of the submitter's token, if the log has it. */
  token?: string;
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

type Submitted = Pick<HeldTask, 'id' | 'spec' | 'submitter' | 'token' | 'submissionDigest' | 'warnings'>;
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

type Evolver<Event = LaterEvent> = (task: HeldTask, event: Event, at: string) => void;

/** They write to an Immer draft, so the state that they are given never changes. */
const evolvers: { [Type in LaterEvent['type']]: Evolver<LaterEvent & { type: Type }> } = {
  'task-claimed': beginAttempt,
  'task-resumed': beginAttempt,
  'claim-withdrawn'(task) {
    task.attempts.pop();
    task.leaseExpiresAt = null;
  },
  'lease-renewed': (task, { leaseExpiresAt }) => (task.leaseExpiresAt = leaseExpiresAt),
  'lease-lapsed': (task, { attempt }, endedAt) => endAttempt(task, attempt, { state: 'lapsed', endedAt }),
  'conversation-authorised': (task, { attempt, conversation, placement }) =>
    change(task, attempt, { conversation, liveConversation: { conversation, placement } }),
  'conversation-stopped': (task, { attempt }) => change(task, attempt, { liveConversation: null }),
  'check-ordered': (task, { attempt, check }) => change(task, attempt, { liveCheck: check }),
  'check-finished'(task, { attempt, check }) {
    attemptOf(task, attempt).checks.push(check);
    change(task, attempt, { liveCheck: null });
  },
  'check-abandoned': (task, { attempt }) =>
    change(task, attempt, { liveCheck: null, hasAbandonedCheck: true }),
  'result-accepted': (task, { result }, endedAt) =>
    endAttempt(task, result.attempt, { state: 'reported', endedAt, result }),
  'result-refused': (task) => (task.storedRefusals += 1),
  'retry-scheduled': (task, { retryAt }) => (task.retryAt = retryAt),
  'retry-released': (task) => (task.retryAt = null),
  'cancel-requested': (task, _event, at) => (task.cancelRequestedAt = at),
  'task-ended': (task, { ending }) => Object.assign(task, { ending, retryAt: null }),
};

export const taskStreams: Decider<HeldTask | null, TaskEvent> = {
  category: 'task',
  types: { ...evolvers, 'task-submitted': true },
  initial: null,
  evolve(task, event, at) {
    if (event.type === 'task-submitted') return submitted(event, at);
    if (!task) throw new Error(`A task's stream begins with ${event.type}, not with its submission.`);
    return produce(task, (draft) => {
      (evolvers[event.type] as Evolver)(draft, event, at);
    });
  },
};

function submitted(
  { id, spec, submitter, token, submissionDigest, warnings }: Submitted,
  at: string,
): HeldTask {
  return {
    ...{ id, spec, submitter, submissionDigest, warnings },
    ...(token && { token }),
    submittedAt: at,
    cancelRequestedAt: null,
    attempts: [],
    leaseExpiresAt: null,
    retryAt: null,
    ending: null,
    storedRefusals: 0,
  };
}

function beginAttempt(
  task: HeldTask,
  event: LaterEvent & { type: 'task-claimed' | 'task-resumed' },
  at: string,
): void {
  const running = runningAttempt(task);
  if (running) change(task, running.id, { state: 'resumed', endedAt: at });
  task.leaseExpiresAt = event.leaseExpiresAt;
  task.attempts.push({
    ...event.attempt,
    conversation: null,
    state: 'running',
    startedAt: at,
    endedAt: null,
    checks: [],
    result: null,
    liveConversation: null,
    liveCheck: null,
    hasAbandonedCheck: false,
  });
}

function endAttempt(task: HeldTask, id: string, ending: Partial<HeldAttempt>): void {
  change(task, id, ending);
  task.leaseExpiresAt = null;
}

function change(task: HeldTask, attempt: string, changes: Partial<HeldAttempt>): void {
  Object.assign(attemptOf(task, attempt), changes);
}

/** For ids that come from events or from the state, where a miss is a bug and not a bad request. */
export function attemptOf({ attempts }: HeldTask, id: string): HeldAttempt {
  const attempt = attempts.find((candidate) => candidate.id === id);
  if (!attempt) throw new Error(`The task has no attempt ${id}.`);
  return attempt;
}
