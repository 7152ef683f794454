import type { Category } from '../../event-log/index.js';

export interface DomainEvent {
  type: string;
}

export type Upcaster = (data: object) => object;

/** How the events of one category of streams, such as `conversation-<id>`, add up to a state. */
export interface Decider<State, F extends DomainEvent> {
  category: Category;
  /** Has a key for each type of event. An event of any other type is unreadable. */
  types: Record<F['type'], unknown>;
  initial: State;
  evolve: (state: State, event: F, at: string) => State;
  /** Runs after each whole decision. What it drops is still seen, in its final form, by that decision's readers. */
  forgetClosed?: (state: State, events: F[]) => State;
  /** For each type, the steps from schema version 1 to the present one. */
  upcasters?: Partial<Record<F['type'], Upcaster[]>>;
}

export function streamName({ category }: { category: string }, id: string): string {
  return `${category}-${id}`;
}
