import { setImmediate as nextTurn } from 'node:timers/promises';
import { excludeSystemEvents, START } from '@eventstore/db-client';
import { BATCH_BYTES, BATCH_EVENTS } from '../batch-limits.js';
import { BEFORE_FIRST_EVENT, type Position, type StoredEvent } from '../event-log.js';
import type { Attempt } from './connection.js';
import { offsetToFollowFrom, type CopyNote } from './copy-note.js';
import { NoAnswer } from './failures.js';
import { SMALL_BUFFER } from './read-page.js';
import { recordedSize, toStoredEvent, type Recorded } from './recorded-event.js';

/**
 * One subscription to `$all`, in batches, until it ends, fails or is aborted.
 * It heeds neither `caughtUp` nor checkpoints, which the client announces ahead of the events before them.
 */
export async function* subscribe(
  { client, options, signal }: Attempt,
  after: Position,
  copy: CopyNote | undefined,
  confirmWithinMs: number,
): AsyncGenerator<StoredEvent[]> {
  const offset = offsetToFollowFrom(after, copy);
  const fromPosition =
    offset === BEFORE_FIRST_EVENT ? START : { commit: BigInt(offset), prepare: BigInt(offset) };
  const source = client.subscribeToAll(
    { ...options, fromPosition, filter: excludeSystemEvents() },
    SMALL_BUFFER,
  );
  let batch: StoredEvent[] = [];
  let bytes = 0;
  let ending: { error?: Error } | undefined;
  let wake = (): void => undefined;

  const unconfirmed = setTimeout(() => end(new NoAnswer(confirmWithinMs)), confirmWithinMs);
  function end(error?: Error): void {
    if (ending) return;
    ending = { error };
    clearTimeout(unconfirmed);
    source.unsubscribe().catch(() => undefined);
    wake();
  }
  signal.addEventListener('abort', () => end());
  source.on('confirmation', () => clearTimeout(unconfirmed));
  source.on('error', end);
  source.on('end', end);
  source.on('data', ({ event }) => {
    const stored = toStoredEvent(event as Recorded);
    if (!stored || stored.position <= after || ending) return;
    batch.push(stored);
    bytes += recordedSize(event as Recorded);
    if (batch.length >= BATCH_EVENTS || bytes >= BATCH_BYTES) source.pause();
    wake();
  });

  try {
    while (!signal.aborted && (batch.length > 0 || !ending)) {
      if (batch.length === 0) await new Promise<void>((resolve) => (wake = resolve));
      // Lets the events that arrived together join the batch.
      await nextTurn();
      const ready = batch;
      [batch, bytes] = [[], 0];
      source.resume();
      if (ready.length > 0) yield ready;
    }
    if (ending?.error) throw ending.error;
  } finally {
    end();
  }
}
