import { randomUUID } from 'node:crypto';
import {
  LOG_FORMAT,
  NewerLog,
  UnreadableEvent,
  type Category,
  type Payload,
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

/** Who asked, for what, and as part of which exchange. */
export type Metadata = Omit<Provenance, 'at'>;

/** For what Decklog does unasked. No actor's id has a colon, so none can pass for it. */
export function systemMetadata(
  part: 'server' | 'reactor' | 'operator',
  correlation: string = randomUUID(),
): Metadata {
  return { actor: `decklog:${part}`, causation: correlation, correlation };
}
