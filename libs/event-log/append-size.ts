import type { NewEvent } from './event-log.js';

const serialised = new WeakMap<object, string>();

/** An event's data is measured twice and then stored, and never changes meanwhile. */
export function jsonOf(data: object): string {
  const json = serialised.get(data) ?? JSON.stringify(data);
  serialised.set(data, json);
  return json;
}

/** Counts as EventStoreDB does: data, metadata, and the type at two bytes a character. */
export function appendSize(events: NewEvent[]): number {
  return events.reduce(
    (bytes, { type, data, metadata }) =>
      bytes + Buffer.byteLength(jsonOf(data)) + Buffer.byteLength(JSON.stringify(metadata)) + 2 * type.length,
    0,
  );
}
