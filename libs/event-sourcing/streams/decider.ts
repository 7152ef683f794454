import { randomUUID } from 'node:crypto';
import {
  BEFORE_FIRST_EVENT,
  EMPTY_CHAIN,
  headAt,
  LOG_FORMAT,
  NewerLog,
  UnreadableEvent,
  type Category,
  type ChainHead,
  type EventLog,
  type Payload,
  type Position,
  type Provenance,
  type StoredEvent,
} from '../../event-log/index.js';

export interface DomainEvent {
  type: string;
}

/** The time of a command, and a fresh UUID from which it derives the ids of what it makes. */
export interface CommandContext {
  id: string;
  at: string;
}

export type Upcaster = (data: object) => object;

/** How the events of one category of streams, such as `conversation-<id>`, add up to a state. */
export interface Decider<State, E extends DomainEvent> {
  category: Category;
  /** Has a key for each type of event. An event of any other type is unreadable. */
  types: Record<E['type'], unknown>;
  initial: State;
  evolve: (state: State, event: E, at: string) => State;
  /** Runs after each whole decision. What it drops is still seen, in its final form, by that decision's readers. */
  forgetClosed?: (state: State, events: E[]) => State;
  /** For each type, the steps from schema version 1 to the present one. */
  upcasters?: Partial<Record<E['type'], Upcaster[]>>;
}

export function streamName({ category }: { category: string }, id: string): string {
  return `${category}-${id}`;
}

export function encodeEvent<State, E extends DomainEvent>(
  decider: Decider<State, E>,
  { type, ...data }: E,
): Payload {
  return { type, schemaVersion: upcastersOf(decider, type).length + 1, data };
}

export function decodeEvent<State, E extends DomainEvent>(decider: Decider<State, E>, event: StoredEvent): E {
  const upcasters = upcastersOf(decider, event.type);
  const { format, schemaVersion } = event.metadata;
  if (format > LOG_FORMAT || schemaVersion > upcasters.length + 1) throw new NewerLog(event);
  if (!Object.hasOwn(decider.types, event.type))
    throw new UnreadableEvent(event, `has the unknown type ${JSON.stringify(event.type)}`);
  const data = upcasters.slice(schemaVersion - 1).reduce((older, upcast) => upcast(older), event.data);
  return Object.assign({}, data, { type: event.type }) as E;
}

function upcastersOf<State, E extends DomainEvent>(decider: Decider<State, E>, type: E['type']): Upcaster[] {
  return decider.upcasters?.[type] ?? [];
}

export function categoryOf(stream: string): string {
  return stream.slice(0, stream.indexOf('-'));
}

export function idOf(stream: string): string {
  return stream.slice(stream.indexOf('-') + 1);
}

/** Who asked, for what, and as part of which exchange. */
export type Metadata = Omit<Provenance, 'at'>;

/** For what Decklog does unasked. No actor's id has a colon, so none can pass for it. */
export function systemMetadata(part: 'server' | 'reactor' | 'operator'): Metadata {
  const correlation = randomUUID();
  return { actor: `decklog:${part}`, causation: correlation, correlation };
}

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
