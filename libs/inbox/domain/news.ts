import {
  ATTENTION_KINDS,
  status,
  Status,
  type AttentionKind,
  type Capability,
} from '../../contracts/index.js';
import { destinationIn } from '../../contracts/intents.js';
import {
  controllerOf,
  runningPrompt,
  type AskedQuestion,
  type Conversation,
  type ConversationEvent,
  type ConversationStep,
} from '../../conversations/index.js';
import type { Execution, ExecutionStreamEvent } from '../../executions/index.js';
import type { HeldTask, TaskEvent } from '../../tasks/index.js';

/** Something that waits for people. It holds codes and names, and nothing that anyone wrote. */
export interface Notice {
  kind: AttentionKind;
  reason: string | null;
  tool: string | null;
  destination?: string | null;
  actors: string[];
}

/** What one decision means for the inboxes that hold its conversation, task or execution. */
export interface News {
  /** It replaces whatever its actors had for this subject. */
  raised?: Notice;
  /** True when `raised` is nothing new, and is only put to people who may not have it yet. */
  isRepeat?: boolean;
  /** The kinds that wait for nobody any more. */
  settled?: readonly AttentionKind[];
  /** The actors for whom nothing waits here any more. */
  released?: string[];
  /** True when the subject's title or status has changed, which its items show. */
  restated?: boolean;
}

/** Whoever ended a turn in one of these ways knows that it ended. */
const ASKED_FOR = ['interrupted', 'force-stopped', 'archived', 'attempt-ended', 'landed', 'discarded'];
const RUN_FAILURES = ['harness-lost', 'start-timed-out'];

type Step = Pick<ConversationStep, 'before' | 'after' | 'events'>;
type Outcome = Pick<Notice, 'kind' | 'reason'> & { item?: string };

/** `worker` is the actor who runs a task's attempt here. How its turns end is for the task to tell. */
export function conversationNews(step: Step, worker?: string): News {
  const { before, after, events } = step;
  if (!before) return {};
  const observers = holdersOf(after, 'observe');
  const shutOut = holdersOf(before, 'observe').filter((actor) => !observers.includes(actor));
  const carryingOn = events.flatMap((event) =>
    event.type === 'prompt-queued' && !pendingApproval(after) && after.dialogs.length === 0
      ? (authorOf(after, event.item) ?? [])
      : [],
  );
  return {
    ...(landingNews(step) ?? waitNews(step) ?? outcomeNews(step, worker)),
    settled: settledKinds(before, after),
    released: [...shutOut, ...carryingOn],
    restated: before.title !== after.title,
  };
}

function landingNews({ after: { landing }, events }: Step): News | undefined {
  if (!landing?.failure || !events.some(({ type }) => type === 'landing-failed')) return undefined;
  if (landing.cancelledBy === landing.by && landing.failure.code === 'land-cancelled') return undefined;
  return outcome('failed', landing.failure.code, landing.by);
}

/** An inbox holds one item for a conversation, so an approval stands for a question that waits beside it. */
function waitNews({ before, after, events }: Step): News | undefined {
  const [approval, [dialog]] = [pendingApproval(after), after.dialogs];
  const has = (wanted: string): boolean => events.some(({ type }) => type === wanted);
  const isUncovered = before !== null && pendingApproval(before) !== undefined;
  const isDue = approval
    ? has('approval-projected')
    : dialog && (has('question-asked') || has('control-transferred') || isUncovered);
  if (!isDue) return undefined;
  const running = runningPrompt(after);
  const observers = holdersOf(after, 'observe');
  const approvers = holdersOf(after, 'approve').filter((actor) => observers.includes(actor));
  const involved = approvers.filter(
    (actor) => actor === running?.actor || actor === controllerOf(after)?.actor,
  );
  const actors = involved.length > 0 ? involved : approvers;
  if (!approval) {
    const reason = dialog?.isPlan ? 'plan' : 'question';
    return {
      raised: { kind: 'question', reason, tool: null, actors },
      isRepeat: !has('question-asked') && !isUncovered,
    };
  }
  const destination = typeof approval.intent === 'string' ? destinationIn(approval.intent) : null;
  return {
    raised: { kind: 'approval', reason: null, tool: approval.tool, destination, actors },
    isRepeat: !has('decision-requested'),
  };
}

function outcomeNews({ after, events }: Step, worker: string | undefined): News {
  const outcomes = events.flatMap((event) => outcomeOf(event, after) ?? []);
  const outcome = outcomes.find(({ kind }) => kind === 'uncertain') ?? outcomes[0];
  if (!outcome) return {};
  const { kind, reason } = outcome;
  const author = authorOf(after, outcomes.find(({ item }) => item)?.item);
  const isTasks = worker !== undefined && (author ?? worker) === worker;
  if (kind !== 'uncertain' && (isTasks || after.binding.state === 'uncertain')) return {};

  const involved = holdersOf(after, 'observe').filter(
    (actor) => actor !== worker && (actor === author || actor === controllerOf(after)?.actor),
  );
  const needsCreator = kind === 'uncertain' || involved.length === 0;
  const actors = needsCreator ? [...new Set([...involved, after.creator])] : involved;
  return { raised: { kind, reason, tool: null, actors } };
}

function outcomeOf(event: ConversationEvent, { queue, run }: Conversation): Outcome | undefined {
  const failure = (reason: string, item: string): Outcome | undefined =>
    ASKED_FOR.includes(reason) ? undefined : { kind: 'failed', reason, item };
  switch (event.type) {
    case 'own-turn-ended':
    case 'turn-settled':
      if (event.failure !== null) return failure(event.failure, event.item);
      if (queue.some(({ state }) => state === 'queued')) return undefined;
      return { kind: 'finished', reason: null, item: event.item };
    case 'turn-cut-off':
      return failure(event.reason, event.item);
    case 'prompt-abandoned':
      if (event.state !== 'delivery-unknown') return failure(event.reason, event.item);
      return { kind: 'uncertain', reason: event.state, item: event.item };
    case 'stop-unproved':
    case 'stop-stranded':
      return { kind: 'uncertain', reason: 'stop-unproved' };
    case 'run-stopped':
    case 'run-deemed-stopped': {
      const cause = run.stopping?.cause;
      return cause && RUN_FAILURES.includes(cause) ? { kind: 'failed', reason: cause } : undefined;
    }
    default:
      return undefined;
  }
}

function settledKinds(before: Conversation, after: Conversation): AttentionKind[] {
  const isUncertain = after.binding.state === 'uncertain';
  const isDealtWith =
    before.landing?.id !== after.landing?.id || (!before.closing && after.closing !== undefined);
  const isOver: Record<AttentionKind, boolean> = {
    approval: pendingApproval(before) !== undefined && !pendingApproval(after),
    question: before.dialogs.length > 0 && after.dialogs.length === 0,
    uncertain: before.binding.state === 'uncertain' && !isUncertain,
    finished: isDealtWith,
    failed: isDealtWith,
  };
  const wasPutAway = after.archived && !before.archived && !isUncertain;
  return ATTENTION_KINDS.filter((kind) => isOver[kind] || wasPutAway);
}

function pendingApproval({ questions }: Conversation): AskedQuestion | undefined {
  return questions.findLast(({ state }) => state === 'shown');
}

function holdersOf({ grants }: Conversation, capability: Capability): string[] {
  return grants
    .filter(({ state, capabilities }) => state === 'active' && capabilities.includes(capability))
    .map(({ actor }) => actor);
}

function authorOf({ queue }: Conversation, item: string | undefined): string | undefined {
  return queue.find(({ id }) => id === item)?.actor;
}

/** A cancelled task is no news, and nor is an attempt that will be retried, or work that is about to land. */
export function taskNews(
  { submitter, ending, attempts, landing, blockedBy }: HeldTask,
  events: TaskEvent[],
): News {
  const waits = (reason: string, actor: string): News => ({
    raised: { kind: 'approval', reason, tool: null, actors: [actor] },
  });
  const event = events.at(-1);
  if (event?.type === 'control-kept') return { ...waits('control-kept', event.by), settled: ['approval'] };
  if (event?.type === 'control-handed-back' || event?.type === 'task-retried')
    return { settled: ATTENTION_KINDS };
  if (event?.type !== 'task-ended' && event?.type !== 'landing-noted') return {};
  if (landing?.state === 'held') return waits('landing-held', submitter);
  // A landing that failed is its conversation's news.
  if (ending === 'cancelled' || ['under-way', 'failed', 'discarded'].includes(landing?.state ?? ''))
    return { settled: ATTENTION_KINDS };
  if (ending === 'completed') return { ...outcome('finished', null, submitter), settled: ['approval'] };
  const lapse = attempts.at(-1)?.state === 'lapsed' ? 'lease-lapsed' : null;
  return {
    ...outcome('failed', blockedBy ? 'prerequisite-failed' : lapse, submitter),
    settled: ['approval'],
  };
}

/** For an execution whose state has just changed. */
export function executionNews({ state, runner }: Execution, events: ExecutionStreamEvent[]): News {
  if (runner.kind === 'conversation') return {};
  const wasLost = events.some(({ type }) => type === 'runner-lost');
  if (state === 'succeeded') return outcome('finished', null, runner.actor);
  return state === 'failed' ? outcome('failed', wasLost ? 'runner-lost' : null, runner.actor) : {};
}

function outcome(kind: 'finished' | 'failed', reason: string | null, actor: string): News {
  return { raised: { kind, reason, tool: null, actors: [actor] } };
}

/** The status of an execution whose end raised this notice. */
export function statusOfEnded({ kind, reason }: Notice, at: string): Status {
  if (kind === 'finished') return status('finished', at, null, 'read-log');
  const why =
    reason === 'runner-lost'
      ? 'Its runner went away, so how the work ended is unknown.'
      : 'It reported an error.';
  return status('failed', at, why, 'read-log');
}
