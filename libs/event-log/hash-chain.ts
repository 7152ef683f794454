import { randomFillSync, randomUUID } from 'node:crypto';
import { canonicalJson, digestOf, isInKeyOrder, sha256 } from '../contracts/digest.js';
import { NO_STREAM, type EventMetadata, type NewEvent, type StoredEvent } from './event-log.js';
import { jsonOf } from './serialised.js';

export const LOG_FORMAT = 1;

/** The end of a stream: what the next event must follow. */
export interface ChainHead {
  revision: number;
  hash: string | null;
}

export const EMPTY_CHAIN: ChainHead = { revision: NO_STREAM, hash: null };

export type Provenance = Pick<EventMetadata, 'at' | 'actor' | 'causation' | 'correlation'>;

/** What an event's hash covers. */
type Envelope = Pick<StoredEvent, 'id' | 'stream' | 'revision' | 'type'> &
  Omit<EventMetadata, 'salt' | 'hash'>;

export interface Payload {
  type: string;
  schemaVersion: number;
  data: object;
}

/** Turns the payloads of one decision into events that continue the stream's chain. */
export function seal(
  stream: string,
  after: ChainHead,
  payloads: Payload[],
  { at, actor, causation, correlation }: Provenance,
): { events: NewEvent[]; head: ChainHead } {
  let head = after;
  const events = payloads.map(({ type, schemaVersion, data }, index): NewEvent => {
    const id = randomUUID();
    const salt = newSalt();
    const revision = head.revision + 1;
    const [format, last, previous] = [LOG_FORMAT, index === payloads.length - 1, head.hash];
    const payloadDigest = isInKeyOrder(data)
      ? sha256(Buffer.concat([Buffer.from(salt), jsonOf(data)]))
      : payloadDigestOf(salt, data);
    // In key order, which is quicker to hash.
    const hash = hashOf({
      actor,
      at,
      causation,
      correlation,
      format,
      id,
      last,
      payloadDigest,
      previous,
      revision,
      schemaVersion,
      stream,
      type,
    });
    head = { revision, hash };
    const metadata = {
      format,
      schemaVersion,
      at,
      actor,
      causation,
      correlation,
      last,
      payloadDigest,
      previous,
      salt,
      hash,
    };
    return { id, type, data, metadata };
  });
  return { events, head };
}

export function headAt(event: StoredEvent): ChainHead {
  return { revision: event.revision, hash: event.metadata.hash };
}

/**
 * Says why an event does not follow the given head, or nothing if it does. The hash leaves out the salt
 * and the payload, so an event whose payload is withheld (with its salt) still has its place in the chain.
 */
export function chainFault(after: ChainHead, event: StoredEvent): string | undefined {
  const { id, stream, revision, type } = event;
  const { salt, hash, ...envelope } = event.metadata;
  if (revision !== after.revision + 1) return `revision ${after.revision + 1} is missing`;
  if (envelope.previous !== after.hash) return `revision ${revision} does not follow the event before it`;
  if (hash !== hashOf({ id, stream, revision, type, ...envelope }))
    return `the envelope of revision ${revision} was changed`;
  if (envelope.payloadDigest !== payloadDigestOf(salt, event.data))
    return `the payload of revision ${revision} was changed`;
  return undefined;
}

export function hashOf(envelope: Envelope): string {
  return digestOf(envelope);
}

export function payloadDigestOf(salt: string, data: object): string {
  return sha256(salt + canonicalJson(data));
}

const SALT_BYTES = 16;
/** A call for random bytes costs more than both of an event's hashes, so one call serves many events. */
const pool = Buffer.alloc(256 * SALT_BYTES);
let used = pool.length;

function newSalt(): string {
  if (used === pool.length) {
    randomFillSync(pool);
    used = 0;
  }
  used += SALT_BYTES;
  return pool.toString('base64url', used - SALT_BYTES, used);
}
