import {
  DecklogError,
  isFinal,
  STATE_AFTER,
  type CancelAnswer,
  type ExecutionEventType,
  type ExecutionRepository,
  type ExecutionState,
  type PackedEvent,
  type TimedEvent,
} from '../../contracts/index.js';
import type { Decider } from '../../event-sourcing/index.js';

/** Who does the work, and so who alone may say how it goes. */
export type Runner =
  | { kind: 'reporter'; actor: string; pid: number }
  /** One of Decklog's own jobs, started by this actor on this server. */
  | { kind: 'server'; actor: string; server: string }
  /** `mcpPeer` is the actor who started the run through MCP. */
  | { kind: 'conversation'; conversation: string; mcpPeer?: string };

/** What is fixed when an execution begins. */
export interface ExecutionSpec {
  capability: string;
  title: string;
  cancellable: boolean;
  repository: ExecutionRepository;
  runner: Runner;
  silenceSeconds: number;
}

/** What the rules need. Input, output, steps and lines are in the log and the read model, never here. */
export interface Execution extends ExecutionSpec {
  state: ExecutionState;
  createdAt: string;
  startedAt?: string;
  finishedAt?: string;
  /** In the server's numbering, which also counts its own events. */
  lastSequence: number;
  /** In the reporter's numbering, which also counts what was set aside. */
  through: number;
  cancelRequested: boolean;
  /** When the last event from its runner was stored. */
  heardAt: string;
}

/** Each event holds the events that it adds to the execution's history, so that a whole report is one event. */
export type ExecutionStreamEvent = { events: PackedEvent[] } & (
  | { type: 'execution-opened'; charter: ExecutionSpec }
  /** `setAside` is for audit alone: moves that were not allowed, and whatever came after the end. */
  | { type: 'events-reported'; through: number; setAside: PackedEvent[] }
  | { type: 'runner-heard' | 'cancel-requested' | 'runner-lost' }
);

export const executionStreams: Decider<Execution | null, ExecutionStreamEvent> = {
  category: 'execution',
  types: {
    'execution-opened': true,
    'events-reported': true,
    'runner-heard': true,
    'cancel-requested': true,
    'runner-lost': true,
  },
  initial: null,
  evolve,
};

export function evolve(before: Execution | null, event: ExecutionStreamEvent, at: string): Execution {
  if (event.type === 'execution-opened') return advance(begin(event.charter, at), event.events);
  if (!before) throw new Error("An execution's stream must begin with its opening.");
  const execution = advance(before, event.events);
  switch (event.type) {
    case 'events-reported':
      return { ...execution, through: event.through, heardAt: at };
    case 'runner-heard':
      return { ...execution, heardAt: at };
    case 'cancel-requested':
      return { ...execution, cancelRequested: true };
    case 'runner-lost':
      return execution;
  }
}

/** Saying again that it is queued or running is allowed, and changes nothing. */
const MOVES: Record<ExecutionState, ExecutionState[]> = {
  queued: ['queued', 'running', 'cancelled', 'failed'],
  running: ['running', 'cancelling', 'succeeded', 'failed'],
  cancelling: ['cancelled', 'succeeded', 'failed'],
  succeeded: [],
  failed: [],
  cancelled: [],
};

/** The state after such an event, or nothing if the event has no place in this state. */
export function stateAfter(state: ExecutionState, type: ExecutionEventType): ExecutionState | undefined {
  const next = STATE_AFTER[type];
  if (next === undefined) return isFinal(state) ? undefined : state;
  return MOVES[state].includes(next) ? next : undefined;
}

/** The server writes `execution.created` itself, in the place of the reporter's first event. */
export function begin(spec: ExecutionSpec, at: string): Execution {
  return {
    ...spec,
    state: 'queued',
    createdAt: at,
    lastSequence: 0,
    through: 1,
    cancelRequested: false,
    heardAt: at,
  };
}

export function advance(before: Execution, events: PackedEvent[]): Execution {
  const execution = { ...before };
  for (const event of events) {
    execution.lastSequence += countOf(event);
    execution.state = STATE_AFTER[event.type] ?? execution.state;
    if (event.type === 'execution.created') execution.createdAt = event.timestamp;
    if (event.type === 'execution.started') execution.startedAt ??= event.timestamp;
    if (isFinal(execution.state)) execution.finishedAt = event.timestamp;
  }
  return execution;
}

export function cancelOutcome({ state, cancelRequested }: Execution): CancelAnswer['outcome'] {
  if (isFinal(state)) return 'already_finished';
  return cancelRequested || state === 'cancelling' ? 'already_requested' : 'requested';
}

/** It only asks. The runner's own events end the execution, which may yet succeed. */
export function requestCancel(execution: Execution, at: string): ExecutionStreamEvent[] {
  if (isFinal(execution.state)) return [];
  if (!execution.cancellable) {
    const isAgent = execution.runner.kind === 'conversation';
    const remedy = isAgent ? 'Interrupt or stop the agent in its conversation.' : 'End it where it runs.';
    throw new DecklogError('refused', 'This execution is not cancellable.', remedy);
  }
  if (execution.cancelRequested) return [];
  const cancelling = { type: 'execution.cancelling', data: { by: 'client' }, timestamp: at } as const;
  return [{ type: 'cancel-requested', events: execution.state === 'running' ? [cancelling] : [] }];
}

/** A heartbeat is stored only when the last event is this old, so the log's word on a runner can be this stale. */
export function heartbeatEventIntervalMs({ silenceSeconds }: Execution): number {
  return (silenceSeconds * 1000) / 3;
}

export function noteHeartbeat(execution: Execution, at: string): ExecutionStreamEvent[] {
  const isDue = Date.parse(at) - Date.parse(execution.heardAt) >= heartbeatEventIntervalMs(execution);
  return isDue && !isFinal(execution.state) ? [{ type: 'runner-heard', events: [] }] : [];
}

/** Fails an execution whose runner is gone, unless it has been heard of since `heardAt`. */
export function loseRunner(
  execution: Execution,
  { id, heardAt, message }: { id: string; heardAt: string; message: string },
  at: string,
): ExecutionStreamEvent[] {
  if (isFinal(execution.state) || execution.heardAt !== heardAt) return [];
  const error = { code: 'unavailable', message, correlation_id: id };
  return [{ type: 'runner-lost', events: [{ type: 'execution.failed', data: { error }, timestamp: at }] }];
}

export function pack(events: TimedEvent[]): PackedEvent[] {
  const packed: PackedEvent[] = [];
  for (const event of events) {
    if (event.type !== 'execution.log') {
      packed.push(event);
      continue;
    }
    const { type, timestamp, data } = event;
    const last = packed.at(-1);
    if (last?.type === type && last.timestamp === timestamp && last.stream === data.stream)
      last.lines.push(data.message);
    // In key order, which is quicker to hash.
    else packed.push({ lines: [data.message], stream: data.stream, timestamp, type });
  }
  return packed;
}

export function countOf(event: PackedEvent): number {
  return event.type === 'execution.log' ? event.lines.length : 1;
}
