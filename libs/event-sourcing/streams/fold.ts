import {
  BEFORE_FIRST_EVENT,
  EMPTY_CHAIN,
  headAt,
  NewerLog,
  UnreadableEvent,
  type ChainHead,
  type EventLog,
  type Position,
  type StoredEvent,
} from '../../event-log/index.js';
import { decodeEvent, streamName, type Decider, type DomainEvent } from './decider.js';

/** A stream's state, and the point in the log that it stands for. */
export interface Folded<State> {
  state: State;
  head: ChainHead;
  position: Position;
}

/** What one decision did. `after` still holds what the decision closed; `state` does not. */
export interface Transition<State, E> {
  before: State;
  events: E[];
  /** The state after each of the events. */
  through: State[];
  after: State;
  state: State;
}

export type Step<State, E> = Transition<State, E> & Folded<State>;

/** The events of one decision: those of a stream up to and including one marked `last`. */
export interface StoredDecision {
  stored: StoredEvent[];
  last: StoredEvent;
}

export function initialOf<State, E extends DomainEvent>(decider: Decider<State, E>): Folded<State> {
  return { state: decider.initial, head: EMPTY_CHAIN, position: BEFORE_FIRST_EVENT };
}

export function applyEvents<State, E extends DomainEvent>(
  decider: Decider<State, E>,
  before: State,
  events: E[],
  at: string,
): Transition<State, E> {
  let after = before;
  const through = events.map((event) => (after = decider.evolve(after, event, at)));
  return { before, events, through, after, state: decider.forgetClosed?.(after, events) ?? after };
}

export function applyDecision<State, E extends DomainEvent>(
  decider: Decider<State, E>,
  before: State,
  { stored, last }: StoredDecision,
): Step<State, E> {
  const events: E[] = [];
  const through: State[] = [];
  let after = before;
  for (const one of stored) {
    try {
      const event = decodeEvent(decider, one);
      after = decider.evolve(after, event, last.metadata.at);
      events.push(event);
      through.push(after);
    } catch (error) {
      if (error instanceof UnreadableEvent || error instanceof NewerLog) throw error;
      throw new UnreadableEvent(one, `holds an event (${one.type}) that cannot be folded`, error);
    }
  }
  const state = decider.forgetClosed?.(after, events) ?? after;
  return { before, events, through, after, state, head: headAt(last), position: last.position };
}

/** Holds events back until their decision is whole. */
export class DecisionAssembler {
  private events: StoredEvent[] = [];

  add(event: StoredEvent): StoredDecision | undefined {
    this.events.push(event);
    return event.metadata.last ? { stored: this.events.splice(0), last: event } : undefined;
  }
}

/** Folds what the stream holds after `from`, one decision at a time, up to a revision or to its end. */
export async function catchUp<State, E extends DomainEvent>(
  log: EventLog,
  decider: Decider<State, E>,
  id: string,
  from: Folded<State>,
  throughRevision?: number,
): Promise<Folded<State>> {
  const limit = throughRevision === undefined ? undefined : throughRevision - from.head.revision;
  if (limit === 0) return from;
  const assembler = new DecisionAssembler();
  let folded = from;
  for await (const event of log.read(streamName(decider, id), { from: from.head.revision + 1, limit })) {
    const decision = assembler.add(event);
    if (decision) folded = foldedOf(applyDecision(decider, folded.state, decision));
  }
  return folded;
}

export function foldedOf<State>({ state, head, position }: Folded<State>): Folded<State> {
  return { state, head, position };
}
