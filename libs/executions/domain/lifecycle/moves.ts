import {
  isFinal,
  STATE_AFTER,
  type ExecutionEventType,
  type ExecutionState,
} from '../../../contracts/index.js';
import type { ExecutionSpec, Execution } from '../execution.js';
import { countOf, type PackedEvent } from '../reports/packed-events.js';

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
export function begin(charter: ExecutionSpec, at: string): Execution {
  return {
    ...charter,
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
