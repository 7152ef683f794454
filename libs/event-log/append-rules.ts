import { DecklogError } from '../contracts/index.js';
import { appendSize } from './append-size.js';
import { AppendTooLarge, MAX_APPEND_BYTES, NO_STREAM, type NewEvent } from './event-log.js';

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
