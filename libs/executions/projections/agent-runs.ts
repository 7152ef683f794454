import { sha256 } from '../../contracts/digest.js';
import { sanitiseLine, type Binding, type EventBody, type PackedEvent } from '../../contracts/index.js';
import {
  isReadOnlyImport,
  type Conversation,
  type ConversationEvent,
  type ConversationStep,
} from '../../conversations/index.js';
import type { Metadata } from '../../event-sourcing/index.js';
import { advance, begin, stateAfter, type Execution } from '../domain/execution.js';

const CAPABILITY = 'conversation.run';
/** Why a run stopped, for the causes that make it a failure. */
const FAILURES: Partial<Record<string, string>> = {
  'harness-lost': "The agent's process ended unasked.",
  'host-restarted': "The agent's host restarted.",
  'start-timed-out': 'The agent did not become ready in time.',
};
const CANCELLATIONS = ['requested', 'grant-revoked', 'grant-expired'];

type Body = Exclude<EventBody, { type: 'execution.log' }>;

/** Shows each binding of a conversation as an execution, with a step for each turn. Nothing is stored twice in the log. */
export function agentRunAfter(
  step: ConversationStep,
  find: (id: string) => Execution | undefined,
): { id: string; execution: Execution; events: PackedEvent[] } | undefined {
  const { before, after, at } = step;
  const regranted = before?.grants !== after.grants;
  if (isReadOnlyImport(after)) return;
  const bodies = [
    ...beginning(step),
    ...step.events.flatMap((event) => turnEvents(event, step)),
    ...ending(step),
  ];
  if (bodies.length === 0 && !regranted && before.title === after.title) return;

  const id = executionIdOf(after.binding);
  let execution = find(id) ?? newRun(after, step.last.metadata);
  const events: PackedEvent[] = [];
  for (const body of bodies) {
    if (!stateAfter(execution.state, body.type)) continue;
    events.push({ ...body, timestamp: at });
    execution = advance(execution, events.slice(-1));
  }
  return { id, execution: { ...execution, title: sanitiseLine(after.title) }, events };
}

export function executionIdOf({ id, createdAt }: Binding): string {
  return `x-${createdAt.replace(/[-:]|\.\d+/g, '')}-${sha256(id).slice(0, 8)}`;
}

function newRun(
  { id: conversation, title, binding }: Conversation,
  { actor, causation }: Metadata,
): Execution {
  const repository = { name: binding.scope.workspace, id: binding.sourceRootRef };
  const runner = {
    kind: 'conversation',
    conversation,
    ...(causation.startsWith('mcp:') && { mcpPeer: actor }),
  } as const;
  return begin(
    { capability: CAPABILITY, title, cancellable: false, repository, runner, silenceSeconds: 0 },
    binding.createdAt,
  );
}

function* beginning({ before, after, events }: ConversationStep): Generator<Body> {
  const { id: binding, scope, harness } = after.binding;
  if (before?.binding.id !== binding) {
    const input = { conversation: after.id, binding, seat: scope.seat, harness };
    yield {
      type: 'execution.created',
      data: { capability: CAPABILITY, title: sanitiseLine(after.title), input },
    };
  }
  if (events.some(({ type }) => type === 'run-activated')) yield { type: 'execution.started' };
}

function turnEvents(event: ConversationEvent, { before, after }: ConversationStep): Body[] {
  const completed = (name: string, failure: string | null): Body[] => {
    const outcome = failure === null ? { ok: true } : { ok: false, detail: sanitiseLine(failure) };
    return [{ type: 'execution.step.completed', data: { name, ...outcome } }];
  };
  switch (event.type) {
    case 'prompt-dispatched': {
      const author = after.queue.find(({ id }) => id === event.item)?.actor;
      const title = author ? `Turn by ${author}` : 'Turn';
      return [{ type: 'execution.step.started', data: { name: event.item, title } }];
    }
    case 'own-turn-started':
      if (event.item !== after.run.ownTurn) return [];
      return [{ type: 'execution.step.started', data: { name: event.item, title: "The agent's own turn" } }];
    case 'own-turn-ended':
    case 'turn-settled':
      return completed(event.item, event.failure);
    case 'turn-cut-off':
      return completed(event.item, event.reason);
    case 'prompt-abandoned': {
      const wasDispatched = before?.queue.some(
        ({ id, state }) => id === event.item && state === 'dispatched',
      );
      return wasDispatched ? completed(event.item, event.reason) : [];
    }
    default:
      return [];
  }
}

function* ending({ before, after }: ConversationStep): Generator<Body> {
  const { binding, run } = after;
  if (before?.binding.state === binding.state || binding.state === 'reserved' || binding.state === 'active')
    return;
  const cause = run.stopping?.cause ?? 'requested';
  const failure = FAILURES[cause];
  const isCancelled = CANCELLATIONS.includes(cause) || run.readyAt === null;
  if (binding.state === 'uncertain') {
    const summary = 'A stop could not be proved, so the agent may still be running.';
    yield { type: 'execution.diagnostic', data: { severity: 'warning', code: 'stop_unproved', summary } };
    return;
  }
  if (isCancelled && !failure) yield { type: 'execution.cancelling', data: { by: cause } };
  if (binding.state !== 'stopped') return;
  if (failure) {
    const error = { code: 'unavailable', message: failure, correlation_id: executionIdOf(binding) };
    yield { type: 'execution.failed', data: { error } };
  } else if (isCancelled) yield { type: 'execution.cancelled' };
  else yield { type: 'execution.completed', data: { output: { stopped: cause } } };
}
