import type { KeyObject } from 'node:crypto';
import { digestOf } from '../../contracts/digest.js';
import type { ExportedEvent, SignedCheckpoint } from '../../contracts/index.js';
import type { DisclosedEvent } from '../streams/disclosed-stream.js';
import { signCheckpoint } from './checkpoint.js';

export function lineOf({
  id,
  stream,
  revision,
  type,
  data,
  metadata,
  withheld,
}: DisclosedEvent): ExportedEvent {
  const identified = { id, ...metadata } as ExportedEvent['metadata'];
  return { stream, revision, type, data, metadata: identified, ...(withheld && { withheld }) };
}

/** A whole stream, and then the checkpoint that vouches for its end and for each masked copy. */
export async function* exportStream(
  events: AsyncIterable<DisclosedEvent> | Iterable<DisclosedEvent>,
  exportedBy: string,
  key: KeyObject,
): AsyncGenerator<ExportedEvent | SignedCheckpoint> {
  const withheld: SignedCheckpoint['checkpoint']['withheld'] = [];
  const exportedAt = new Date().toISOString();
  let last: DisclosedEvent | undefined;
  for await (const event of events) {
    if (event.withheld) withheld.push({ revision: event.revision, digest: digestOf(event.data) });
    last = event;
    yield lineOf(event);
  }
  if (!last) throw new Error('An empty stream has no checkpoint.');
  const point = { stream: last.stream, revision: last.revision, hash: last.metadata.hash };
  yield signCheckpoint({ format: 1, ...point, exportedAt, exportedBy, withheld }, key);
}
