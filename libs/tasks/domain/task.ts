import { produce } from 'immer';
import {
  sumOfSpent,
  UNATTENDED_BUDGET_USD,
  type SeatOffer,
  type Spent,
  type WorkspaceOffer,
} from '../../contracts/index.js';
import type { Attempt, Check, Result, TaskSpec, TaskState } from '../../contracts/tasks/index.js';
import { Retry, Task, TaskChange, TaskLanding } from '../../contracts/tasks/task.js';
import type { Decider, Upcaster } from '../../event-sourcing/index.js';

export type Ending = Extract<TaskState, 'completed' | 'failed' | 'cancelled'>;

/** All that it takes to start an attempt's conversation, so that any server can finish doing so. */
export interface Authorisation {
  conversation: string;
  placement: { host: string; incarnation: string; seat: SeatOffer; workspace: WorkspaceOffer };
  /** If the conversation is an earlier attempt's: the run that this one's follows, and what its host had of that. */
  follows?: { run: string; hasSession: boolean; remembers: boolean };
}

export interface OrderedCheck {
  id: string;
  command: string;
  round: number;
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

export interface HeldTask extends Pick<Task, 'lastFence' | 'keptBy' | 'blockedBy' | 'change' | 'landing'> {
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
  /** When it last ended. */
  endedAt: string | null;
  storedRefusals: number;
  /** True until the tasks that it comes after are completed. */
  awaitsOthers: boolean;
  /** True from a retry that asks for it, until there is a new conversation. */
  startsAfresh: boolean;
  /** By `api` attempts. A conversation counts its own. */
  spent: Spent;
}

export function runningAttempt({ attempts }: HeldTask): HeldAttempt | undefined {
  return attempts.find(({ state }) => state === 'running');
}

export function fenceOf({ attempts }: HeldTask): number {
  return attempts.at(-1)?.fence ?? 0;
}

/** Oldest first, each once. The last has the task's work. */
export function conversationsOf({ attempts }: HeldTask): string[] {
  return [...new Set(attempts.flatMap(({ conversation }) => conversation ?? []))];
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
  | { type: 'change-measured'; change: TaskChange | null }
  | { type: 'control-kept'; by: string }
  | { type: 'control-handed-back' }
  | { type: 'prerequisites-completed' }
  | { type: 'prerequisite-failed'; task: string }
  | { type: 'landing-noted'; landing: TaskLanding }
  | ({ type: 'task-retried' } & Retry)
  | { type: 'check-ordered'; attempt: string; check: OrderedCheck }
  | { type: 'check-finished'; attempt: string; check: Check }
  | { type: 'check-abandoned'; attempt: string }
  | { type: 'result-accepted'; result: Result; spent?: Spent }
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
  'conversation-authorised'(task, { attempt, conversation, placement, follows }) {
    const liveConversation = { conversation, placement, ...(follows && { follows }) };
    change(task, attempt, { conversation, liveConversation, remembers: follows?.remembers ?? false });
    task.startsAfresh = false;
  },
  'change-measured': (task, { change }) => (task.change = change),
  'control-kept': (task, { by }) => (task.keptBy = by),
  'control-handed-back': (task) => (task.keptBy = null),
  'prerequisites-completed': (task) => (task.awaitsOthers = false),
  'prerequisite-failed': (task, event) => (task.blockedBy = event.task),
  'landing-noted': (task, { landing }) => (task.landing = landing),
  'task-retried'(task, { afresh = false, budget = task.spec.budget }) {
    Object.assign(task, { ending: null, cancelRequestedAt: null, blockedBy: null, startsAfresh: afresh });
    task.lastFence = fenceOf(task) + task.spec.maxAttempts;
    task.spec.budget = budget;
  },
  'conversation-stopped': (task, { attempt }) => change(task, attempt, { liveConversation: null }),
  'check-ordered': (task, { attempt, check }) => change(task, attempt, { liveCheck: check }),
  'check-finished'(task, { attempt, check }) {
    const { checks, liveCheck } = attemptOf(task, attempt);
    checks.push({ ...check, round: liveCheck?.round ?? 1 });
    change(task, attempt, { liveCheck: null });
  },
  'check-abandoned': (task, { attempt }) =>
    change(task, attempt, { liveCheck: null, hasAbandonedCheck: true }),
  'result-accepted'(task, { result, spent }, endedAt) {
    endAttempt(task, result.attempt, { state: 'reported', endedAt, result });
    if (spent) task.spent = sumOfSpent([task.spent, spent]);
  },
  'result-refused': (task) => (task.storedRefusals += 1),
  'retry-scheduled': (task, { retryAt }) => (task.retryAt = retryAt),
  'retry-released': (task) => (task.retryAt = null),
  'cancel-requested': (task, _event, at) => Object.assign(task, { cancelRequestedAt: at, blockedBy: null }),
  'task-ended'(task, { ending }, endedAt) {
    Object.assign(task, { ending, endedAt, retryAt: null, keptBy: null });
    if (ending === 'completed' && task.spec.land) task.landing = { state: 'under-way', detail: null };
  },
};

export const taskStreams: Decider<HeldTask | null, TaskEvent> = {
  category: 'task',
  types: { ...evolvers, 'task-submitted': true },
  initial: null,
  upcasters: {
    'task-submitted': [withDefaults('spec', { fixRounds: 0, budget: UNATTENDED_BUDGET_USD, after: [] })],
    'check-ordered': [withDefaults('check', { round: 1 })],
  },
  evolve(task, event, at) {
    if (event.type === 'task-submitted') return submitted(event, at);
    if (!task) throw new Error(`A task's stream begins with ${event.type}, not with its submission.`);
    return produce(task, (draft) => {
      (evolvers[event.type] as Evolver)(draft, event, at);
    });
  },
};

function withDefaults(field: string, defaults: object): Upcaster {
  return (data) => ({ ...data, [field]: { ...defaults, ...(data as Record<string, object>)[field] } });
}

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
    ...{ endedAt: null, keptBy: null, blockedBy: null, change: null, landing: null },
    lastFence: spec.maxAttempts,
    awaitsOthers: spec.after.length > 0,
    startsAfresh: false,
    spent: sumOfSpent([]),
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
    remembers: false,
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
