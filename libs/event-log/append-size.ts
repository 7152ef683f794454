import type { NewEvent } from './event-log.js';
import { jsonOf } from './serialised.js';

/** Counts as EventStoreDB does: data, metadata, and the type at two bytes a character. */
export function appendSize(events: NewEvent[]): number {
  return events.reduce(
    (bytes, { type, data, metadata }) =>
      bytes + jsonOf(data).length + jsonOf(metadata).length + 2 * type.length,
    0,
  );
}
