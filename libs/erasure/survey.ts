import { BLOB_PREFIX, blobsOf } from '../audit/index.js';
import { Certificate } from '../contracts/index.js';
import type { Remains } from '../contracts/link/host-calls.js';
import type { Reservation } from '../conversations/index.js';
import { BEFORE_FIRST_EVENT, EventLog, eventsBetween } from '../event-log/index.js';
import { StoppedStreams } from '../event-sourcing/index.js';
import type { Extent } from './extents.js';

/** What only the log can tell of some streams. */
export interface Survey {
  heads: Certificate['streams'];
  /** The streams of their blobs, less those that another stream refers to as well. */
  blobs: string[];
  /** By the conversation's stream. */
  runs: Map<string, Remains['conversations'][number]['runs']>;
}

/**
 * Reads the whole log, since a blob is written before the event that names it, which may never have followed. Such
 * a blob is known by its name or its correlation. What has been erased before keeps no blob alive.
 */
export async function survey(
  log: EventLog,
  { ids, streams }: Extent,
  stopped: StoppedStreams,
  signal: AbortSignal,
): Promise<Survey> {
  const own = new Set(streams);
  const heads = new Map<string, Survey['heads'][number]>();
  const runs: Survey['runs'] = new Map();
  const correlations = new Set(ids);
  const correlationOfBlob = new Map<string, string>();
  const [named, shared] = [new Set<string>(), new Set<string>()];

  for await (const batch of eventsBetween(log, BEFORE_FIRST_EVENT, await log.head())) {
    signal.throwIfAborted();
    for (const event of batch) {
      const { stream, revision, metadata } = event;
      if (stream.startsWith(BLOB_PREFIX)) {
        if (revision === 0) correlationOfBlob.set(stream.slice(BLOB_PREFIX.length), metadata.correlation);
      } else if (own.has(stream)) {
        heads.set(stream, { stream, events: revision + 1, hash: metadata.hash });
        correlations.add(metadata.correlation);
        for (const blob of blobsOf(event)) named.add(blob);
        const { execution, nativeSession } =
          (event.data as { reservation?: Reservation }).reservation?.binding ?? {};
        if (execution && nativeSession)
          runs.set(stream, [...(runs.get(stream) ?? []), { execution, nativeSession }]);
      } else if (!stopped.erased(stream)) {
        for (const blob of blobsOf(event)) shared.add(blob);
      }
    }
  }

  const isOwn = ([blob, correlation]: [string, string]): boolean =>
    !shared.has(blob) &&
    (named.has(blob) || correlations.has(correlation) || ids.some((id) => blob.startsWith(id)));
  const blobs = [...correlationOfBlob].filter(isOwn).map(([blob]) => BLOB_PREFIX + blob);
  return { heads: [...heads.values()], blobs, runs };
}
