import { produce } from 'immer';
import { sumOfSpent, UNATTENDED_BUDGET_USD, type Spent } from '../../contracts/index.js';
import type { Attempt, Check, Result } from '../../contracts/tasks/index.js';
import { Retry, TaskChange, TaskLanding } from '../../contracts/tasks/task.js';
import type { Decider, Upcaster } from '../../event-sourcing/index.js';
import {
  attemptOf,
  fenceOf,
  runningAttempt,
  type Authorisation,
  type Ending,
  type HeldAttempt,
  type HeldTask,
  type OrderedCheck,
} from './task.js';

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
