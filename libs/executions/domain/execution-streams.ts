import type { Decider } from '../../event-sourcing/index.js';
import type { ExecutionSpec, Execution } from './execution.js';
import { advance, begin } from './lifecycle/moves.js';
import type { PackedEvent } from './reports/packed-events.js';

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
