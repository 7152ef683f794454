import { DecklogError } from '../contracts/index.js';
import { AppendTooLarge, MAX_APPEND_BYTES, NO_STREAM, type NewEvent } from './event-log.js';
import { jsonOf } from './serialised.js';

/** A batch closes with the event that reaches either limit, so it holds under 2 MiB of stored JSON. */
export const BATCH_EVENTS = 256;
export const BATCH_BYTES = 1024 * 1024;

/** Counts as EventStoreDB does: data, metadata, and the type at two bytes a character. */
export function appendSize(events: NewEvent[]): number {
  return events.reduce(
    (bytes, { type, data, metadata }) =>
      bytes + jsonOf(data).length + jsonOf(metadata).length + 2 * type.length,
    0,
  );
}

/** Refuses, alike for both adapters, what EventStoreDB would refuse or would take to mean something else. */
export function requireAppendable(stream: string, expectedRevision: number, events: NewEvent[]): void {
  if (!isUserStream(stream))
    throw new DecklogError('invalid_input', 'A stream name may not be empty or start with "$".');
  if (!Number.isSafeInteger(expectedRevision) || expectedRevision < NO_STREAM)
    throw new DecklogError('invalid_input', `${expectedRevision} is not a revision.`);
  if (events.length === 0) throw new DecklogError('invalid_input', 'An append needs at least one event.');
  const bytes = appendSize(events);
  if (bytes > MAX_APPEND_BYTES) throw new AppendTooLarge(bytes);
}

export function isUserStream(stream: string): boolean {
  return stream !== '' && !stream.startsWith('$');
}
