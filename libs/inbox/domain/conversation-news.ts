import { ATTENTION_KINDS, type AttentionKind, type Capability } from '../../contracts/index.js';
import type { Conversation, ConversationStep, ConversationEvent } from '../../conversations/index.js';
import type { News, Notice } from './news.js';

/** Whoever ended a turn in one of these ways knows that it ended. */
const ASKED_FOR = ['interrupted', 'force-stopped', 'archived', 'attempt-ended'];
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
    event.type === 'prompt-queued' && !pendingApproval(after) ? (authorOf(after, event.item) ?? []) : [],
  );
  return {
    ...(approvalNews(step) ?? outcomeNews(step, worker)),
    settled: settledKinds(before, after),
    released: [...shutOut, ...carryingOn],
    retitled: before.title !== after.title,
  };
}

function approvalNews({ after, events }: Step): News | undefined {
  const approval = pendingApproval(after);
  if (!approval || !events.some(({ type }) => type === 'approval-projected')) return undefined;
  const running = after.queue.find(({ state }) => ['dispatched', 'acknowledged', 'working'].includes(state));
  const observers = holdersOf(after, 'observe');
  const approvers = holdersOf(after, 'approve').filter((actor) => observers.includes(actor));
  const involved = approvers.filter((actor) => actor === running?.actor || actor === controllerOf(after));
  const actors = involved.length > 0 ? involved : approvers;
  return {
    raised: { kind: 'approval', reason: null, tool: approval.tool, actors },
    isRepeat: !events.some(({ type }) => type === 'decision-requested'),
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
    (actor) => actor !== worker && (actor === author || actor === controllerOf(after)),
  );
  const needsCreator = kind === 'uncertain' || involved.length === 0;
  const actors = needsCreator ? [...new Set([...involved, after.creator])] : involved;
  return { raised: { kind, reason, tool: null, actors } };
}

function outcomeOf(event: ConversationEvent, { queue, run }: Conversation): Outcome | undefined {
  const failure = (reason: string, item: string): Outcome | undefined =>
    ASKED_FOR.includes(reason) ? undefined : { kind: 'failed', reason, item };
  switch (event.type) {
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
  const isOver: Record<AttentionKind, boolean> = {
    approval: pendingApproval(before) !== undefined && !pendingApproval(after),
    uncertain: before.binding.state === 'uncertain' && !isUncertain,
    finished: false,
    failed: false,
  };
  const wasPutAway = after.archived && !before.archived && !isUncertain;
  return ATTENTION_KINDS.filter((kind) => isOver[kind] || wasPutAway);
}

function pendingApproval({ approvals }: Conversation): Conversation['approvals'][number] | undefined {
  return approvals.findLast(({ state }) => state === 'pending');
}

function holdersOf({ grants }: Conversation, capability: Capability): string[] {
  return grants
    .filter(({ state, capabilities }) => state === 'active' && capabilities.includes(capability))
    .map(({ actor }) => actor);
}

function controllerOf({ connections, binding }: Conversation): string | undefined {
  return connections.find(({ id }) => id === binding.controllerConnection)?.actor;
}

function authorOf({ queue }: Conversation, item: string | undefined): string | undefined {
  return queue.find(({ id }) => id === item)?.actor;
}
