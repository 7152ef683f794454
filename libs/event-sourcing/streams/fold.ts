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
import { decodeFact } from './fact-codec.js';
import { streamName, type Fact, type StreamKind } from './stream-kind.js';

/** A stream's state, and the point in the log that it stands for. */
export interface Folded<State> {
  state: State;
  head: ChainHead;
  position: Position;
}

/** What one decision did. `after` still holds what the decision closed; `state` does not. */
export interface Transition<State, F> {
  before: State;
  facts: F[];
  after: State;
  state: State;
}

export type Step<State, F> = Transition<State, F> & Folded<State>;

/** The events of one decision: those of a stream up to and including one marked `last`. */
export interface StoredDecision {
  events: StoredEvent[];
  last: StoredEvent;
}

export function unborn<State, F extends Fact>(kind: StreamKind<State, F>): Folded<State> {
  return { state: kind.initial, head: EMPTY_CHAIN, position: BEFORE_FIRST_EVENT };
}

export function applyFacts<State, F extends Fact>(
  kind: StreamKind<State, F>,
  before: State,
  facts: F[],
  at: string,
): Transition<State, F> {
  const after = facts.reduce((state, fact) => kind.evolve(state, fact, at), before);
  return { before, facts, after, state: kind.forgetClosed?.(after, facts) ?? after };
}

export function applyDecision<State, F extends Fact>(
  kind: StreamKind<State, F>,
  before: State,
  { events, last }: StoredDecision,
): Step<State, F> {
  const facts: F[] = [];
  let after = before;
  for (const event of events) {
    try {
      const fact = decodeFact(kind, event);
      after = kind.evolve(after, fact, last.metadata.at);
      facts.push(fact);
    } catch (error) {
      if (error instanceof UnreadableEvent || error instanceof NewerLog) throw error;
      throw new UnreadableEvent(event, `holds a fact (${event.type}) that cannot be folded`, error);
    }
  }
  const state = kind.forgetClosed?.(after, facts) ?? after;
  return { before, facts, after, state, head: headAt(last), position: last.position };
}

/** Holds events back until their decision is whole. */
export class DecisionAssembler {
  private events: StoredEvent[] = [];

  add(event: StoredEvent): StoredDecision | undefined {
    this.events.push(event);
    return event.metadata.last ? { events: this.events.splice(0), last: event } : undefined;
  }
}

/** Folds what the stream holds after `from`, one decision at a time, up to a revision or to its end. */
export async function catchUp<State, F extends Fact>(
  log: EventLog,
  kind: StreamKind<State, F>,
  id: string,
  from: Folded<State>,
  throughRevision?: number,
): Promise<Folded<State>> {
  const limit = throughRevision === undefined ? undefined : throughRevision - from.head.revision;
  if (limit === 0) return from;
  const assembler = new DecisionAssembler();
  let folded = from;
  for await (const event of log.read(streamName(kind, id), { from: from.head.revision + 1, limit })) {
    const decision = assembler.add(event);
    if (decision) folded = foldedOf(applyDecision(kind, folded.state, decision));
  }
  return folded;
}

export function foldedOf<State>({ state, head, position }: Folded<State>): Folded<State> {
  return { state, head, position };
}
