import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Matches } from '../../contracts/index.js';
import { BEFORE_FIRST_EVENT, UnreadableEvent, type EventLog, type Position } from '../../event-log/index.js';
import { Mask } from '../../withholding/index.js';
import { BLOB_PREFIX, EventMask, holdsSecret } from './disclosed-stream.js';

/** Counts the events and files up to a position that hold a secret or a piece of it. A streamed message is one. */
export async function countPlaces(
  log: EventLog,
  secret: string,
  through: Position,
  deadline: AbortSignal,
): Promise<Matches> {
  const mask = new Mask([secret]);
  const events = new EventMask(mask);
  const places = new Set<string>();
  let complete = true;
  const passOver = (error: unknown): false => {
    if (!(error instanceof UnreadableEvent)) throw error;
    return (complete = false);
  };
  for await (const batch of log.follow(BEFORE_FIRST_EVENT, deadline)) {
    for (const event of batch) {
      const { stream, revision, type, data, position, unreadable } = event;
      if (unreadable !== undefined) complete = false;
      const isFound = stream.startsWith(BLOB_PREFIX)
        ? revision === 0 && (await holdsSecret(log, mask, stream).catch(passOver))
        : type !== 'secret-withheld' && events.dataOf(event) !== data;
      if (isFound) places.add(`${stream} ${(data as { message?: string }).message ?? revision}`);
      if (position >= through) return { places: places.size, complete };
      if (deadline.aborted) break;
    }
    // The embedded log answers without ever leaving the event loop to others.
    await nextTurn();
  }
  return { places: places.size, complete: false };
}
