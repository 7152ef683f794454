import type { StreamKind } from '../event-sourcing/index.js';
import type { Charter, Execution } from './execution.js';
import { advance, begin } from './lifecycle/moves.js';
import type { PackedEvent } from './reports/packed-events.js';

/** Each fact holds the events that it adds to the execution's history, so that a whole report is one fact. */
export type ExecutionFact = { events: PackedEvent[] } & (
  | { type: 'execution-opened'; charter: Charter }
  /** `setAside` is for audit alone: moves that were not allowed, and whatever came after the end. */
  | { type: 'events-reported'; through: number; setAside: PackedEvent[] }
  | { type: 'runner-heard' | 'cancel-requested' | 'runner-lost' }
);

export const executionStreams: StreamKind<Execution | null, ExecutionFact> = {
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

export function evolve(before: Execution | null, fact: ExecutionFact, at: string): Execution {
  if (fact.type === 'execution-opened') return advance(begin(fact.charter, at), fact.events);
  if (!before) throw new Error("An execution's stream must begin with its opening.");
  const execution = advance(before, fact.events);
  switch (fact.type) {
    case 'events-reported':
      return { ...execution, through: fact.through, heardAt: at };
    case 'runner-heard':
      return { ...execution, heardAt: at };
    case 'cancel-requested':
      return { ...execution, cancelRequested: true };
    case 'runner-lost':
      return execution;
  }
}
