import { addAbortSignal } from 'node:stream';
import { StreamNotFoundError, type ResolvedEvent, type StreamingRead } from '@eventstore/db-client';
import { BATCH_BYTES } from '../batch-limits.js';
import { recordedSize, type Recorded } from './recorded-event.js';

/** The client buffers by count, 16 at a time by default, and one event can be 900 KiB. */
export const SMALL_BUFFER = { highWaterMark: 1 };

/**
 * Takes one batch and ends the call, so that a slow reader holds nothing open on the server.
 * Call it in the tick that made `read`: an error that nothing listens for ends the process.
 */
export async function readPage(read: StreamingRead<ResolvedEvent>, signal: AbortSignal): Promise<Recorded[]> {
  const page: Recorded[] = [];
  let bytes = 0;
  // The client can emit an error after the loop has been left.
  read.on('error', () => undefined);
  try {
    // The signal makes the loop throw. A mere `cancel()` would end it as if the read were complete.
    for await (const { event } of addAbortSignal(signal, read) as AsyncIterable<{ event: Recorded }>) {
      page.push(event);
      bytes += recordedSize(event);
      if (bytes >= BATCH_BYTES) break;
    }
  } catch (error) {
    if (!(error instanceof StreamNotFoundError)) throw error;
  } finally {
    read.cancel().catch(() => undefined);
  }
  return page;
}
