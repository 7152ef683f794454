import {
  LOG_FORMAT,
  NewerLog,
  UnreadableEvent,
  type Payload,
  type StoredEvent,
} from '../../event-log/index.js';
import type { DomainEvent, Decider, Upcaster } from './stream-kind.js';

export function encodeEvent<State, F extends DomainEvent>(
  kind: Decider<State, F>,
  { type, ...data }: F,
): Payload {
  return { type, schemaVersion: upcastersOf(kind, type).length + 1, data };
}

export function decodeEvent<State, F extends DomainEvent>(kind: Decider<State, F>, event: StoredEvent): F {
  const upcasters = upcastersOf(kind, event.type);
  const { format, schemaVersion } = event.metadata;
  if (format > LOG_FORMAT || schemaVersion > upcasters.length + 1) throw new NewerLog(event);
  if (!Object.hasOwn(kind.types, event.type))
    throw new UnreadableEvent(event, `has the unknown type ${JSON.stringify(event.type)}`);
  const data = upcasters.slice(schemaVersion - 1).reduce((older, upcast) => upcast(older), event.data);
  return Object.assign({}, data, { type: event.type }) as F;
}

function upcastersOf<State, F extends DomainEvent>(kind: Decider<State, F>, type: F['type']): Upcaster[] {
  return kind.upcasters?.[type] ?? [];
}
