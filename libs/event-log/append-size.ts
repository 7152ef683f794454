import type { NewEvent } from './event-log.js';

const serialised = new WeakMap<object, Buffer>();

/** The data and metadata of a new event are hashed, measured and stored, and never change meanwhile. */
export function jsonOf(value: object): Buffer {
  let json = serialised.get(value);
  if (!json) serialised.set(value, (json = Buffer.from(JSON.stringify(value))));
  return json;
}

export function jsonSize(value: object): number {
  return serialised.get(value)?.length ?? Buffer.byteLength(JSON.stringify(value));
}

/** Counts as EventStoreDB does: data, metadata, and the type at two bytes a character. */
export function appendSize(events: NewEvent[]): number {
  return events.reduce(
    (bytes, { type, data, metadata }) =>
      bytes + jsonOf(data).length + jsonOf(metadata).length + 2 * type.length,
    0,
  );
}
