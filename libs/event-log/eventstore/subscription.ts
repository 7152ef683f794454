import { setImmediate as nextTurn } from 'node:timers/promises';
import { convertToCommandError } from '@eventstore/db-client';
import type { ClientReadableStream } from '@grpc/grpc-js';
import type { StoredEvent } from '../event-log.js';
import { BATCH_BYTES, BATCH_EVENTS } from '../event-log.js';
import { NoAnswer } from './link.js';
import { recordedIn, type ReadResponse, type Recorded } from './messages.js';

interface Subscriber {
  /** Gives the event if it is to be passed on. */
  take(recorded: Recorded): StoredEvent | undefined;
  /** The server has sent all that it has up to this offset. */
  reach(offset: number): void;
  confirmWithinMs: number;
  signal: AbortSignal;
}

/** One subscription to `$all`, in batches, until it ends, fails or is aborted. */
export async function* batchesOf(
  call: ClientReadableStream<ReadResponse>,
  subscriber: Subscriber,
): AsyncGenerator<StoredEvent[]> {
  const { confirmWithinMs, signal } = subscriber;
  let batch: StoredEvent[] = [];
  let bytes = 0;
  let ending: { error?: Error } | undefined;
  let wake = (): void => undefined;

  const unconfirmed = setTimeout(() => end(new NoAnswer(confirmWithinMs)), confirmWithinMs);
  const leave = (): void => end();
  function end(error?: Error): void {
    if (ending) return;
    ending = { error };
    clearTimeout(unconfirmed);
    signal.removeEventListener('abort', leave);
    call.cancel();
    wake();
  }
  signal.addEventListener('abort', leave);
  call.on('error', (error) => end(convertToCommandError(error)));
  call.on('end', leave);
  call.on('data', (response: ReadResponse) => {
    if (ending) return;
    if (response.confirmation) clearTimeout(unconfirmed);
    if (response.checkpoint) subscriber.reach(response.checkpoint.commit.toNumber());
    const recorded = recordedIn(response);
    const event = recorded && subscriber.take(recorded);
    if (!event) return;
    batch.push(event);
    bytes += recorded.data.length + recorded.metadata.length;
    if (batch.length >= BATCH_EVENTS || bytes >= BATCH_BYTES) call.pause();
    wake();
  });

  try {
    while (!signal.aborted && (batch.length > 0 || !ending)) {
      if (batch.length === 0) await new Promise<void>((resolve) => (wake = resolve));
      // Lets the events that arrived together join the batch.
      await nextTurn();
      const ready = batch;
      [batch, bytes] = [[], 0];
      call.resume();
      if (ready.length > 0) yield ready;
    }
    if (ending?.error) throw ending.error;
  } finally {
    end();
  }
}
