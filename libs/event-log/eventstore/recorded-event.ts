import type { AllStreamRecordedEvent } from '@eventstore/db-client';
import type { EventMetadata, Position, StoredEvent } from '../event-log.js';
import { isEnvelope, storedEventOf } from '../unreadable.js';

export type Recorded = AllStreamRecordedEvent;

/** An event that was copied from an embedded log has its position there beside its envelope. */
type KeptMetadata = EventMetadata & { copiedPosition?: Position };

/** Gives nothing for a system event, or for one that another program wrote to the same database. */
export function toStoredEvent(recorded: Recorded): StoredEvent | undefined {
  const { id, type, streamId: stream, revision, position } = recorded;
  const { data, metadata } = recorded as { data: unknown; metadata: unknown };
  if (stream.startsWith('$') || type.startsWith('$') || !isEnvelope(metadata)) return undefined;
  const { copiedPosition, ...envelope }: KeptMetadata = metadata;
  // A position is a byte offset, so a number holds it exactly up to 8 PiB.
  const place = { stream, revision: Number(revision), position: copiedPosition ?? Number(position.commit) };
  return storedEventOf({ id, type, ...place }, data, envelope);
}

export function recordedSize({ data, metadata }: Recorded): number {
  return sizeOf(data) + sizeOf(metadata ?? null);
}

function sizeOf(part: unknown): number {
  return Buffer.byteLength(ArrayBuffer.isView(part) ? (part as Uint8Array) : JSON.stringify(part));
}
