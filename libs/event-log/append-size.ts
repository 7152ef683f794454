import type { NewEvent } from './event-log.js';

/** Counts as EventStoreDB does: data, metadata, and the type at two bytes a character. */
export function appendSize(events: NewEvent[]): number {
  return events.reduce(
    (bytes, { type, data, metadata }) =>
      bytes +
      Buffer.byteLength(JSON.stringify(data)) +
      Buffer.byteLength(JSON.stringify(metadata)) +
      2 * type.length,
    0,
  );
}
