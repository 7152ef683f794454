import type { AllStreamRecordedEvent } from '@eventstore/db-client';
import type { EventMetadata, StoredEvent } from '../event-log.js';

export type Recorded = AllStreamRecordedEvent;

/** Gives nothing for a system event, or for one that another program wrote to the same database. */
export function toStoredEvent(recorded: Recorded): StoredEvent | undefined {
  const { id, type, streamId: stream, revision, position } = recorded;
  const { data, metadata } = recorded as { data: object; metadata: unknown };
  if (stream.startsWith('$') || type.startsWith('$') || !isEnvelope(metadata)) return undefined;
  // A position is a byte offset, so a number holds it exactly up to 8 PiB.
  return { id, type, data, metadata, stream, revision: Number(revision), position: Number(position.commit) };
}

export function recordedSize({ data, metadata }: Recorded): number {
  return sizeOf(data) + sizeOf(metadata ?? null);
}

function sizeOf(part: unknown): number {
  return Buffer.byteLength(ArrayBuffer.isView(part) ? (part as Uint8Array) : JSON.stringify(part));
}

/** Any format passes, so that an event from a newer Decklog is seen by its reader, not dropped. */
function isEnvelope(metadata: unknown): metadata is EventMetadata {
  const { format, hash, payloadDigest } = (metadata ?? {}) as Partial<EventMetadata>;
  return typeof format === 'number' && typeof hash === 'string' && typeof payloadDigest === 'string';
}
