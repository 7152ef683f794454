import { DecklogError } from '../contracts/index.js';
import { isObject, parsedJson } from '../contracts/json-values.js';
import type { EventMetadata, StoredEvent } from './event-log.js';
import { serialisedAs } from './serialised.js';

export type EventPlace = Pick<StoredEvent, 'stream' | 'revision'>;
type Columns = Omit<StoredEvent, 'data' | 'metadata'>;

/** Its code is not that of an outage, so nobody tries again. */
export class UnreadableEvent extends DecklogError {
  readonly stream: string;
  readonly revision: number;

  /** The problem is shown to callers, so only the cause may quote the event. */
  constructor(
    { stream, revision }: EventPlace,
    readonly problem: string,
    cause?: unknown,
  ) {
    super(
      'refused',
      `Revision ${revision} of stream ${stream} ${problem}, so the stream is stopped there.`,
      'Other streams go on. An admin can restore the event from a backup, and run "decklog rebuild".',
      { cause },
    );
    this.stream = stream;
    this.revision = revision;
  }
}

export class NewerLog extends DecklogError {
  constructor({ stream, revision }: EventPlace) {
    super(
      'unavailable',
      `Revision ${revision} of stream ${stream} was written by a newer Decklog.`,
      'Upgrade this server.',
    );
  }
}

const NO_ENVELOPE: EventMetadata = {
  format: 0,
  schemaVersion: 0,
  at: '',
  actor: '',
  causation: '',
  correlation: '',
  last: true,
  salt: '',
  payloadDigest: '',
  previous: null,
  hash: '',
};

/** An unreadable event has an empty payload that serialises as the stored text, so a copy of it loses nothing. */
export function storedEventOf(
  { id, type, stream, revision, position }: Columns,
  payload: string | Buffer,
  metadata: unknown,
): StoredEvent {
  const data = parsedJson(payload.toString());
  const hasEnvelope = isEnvelope(metadata) && metadata.format !== NO_ENVELOPE.format;
  if (hasEnvelope && isObject(data)) {
    // Bytes that are at hand spare the read models from serialising it again to learn its size.
    if (typeof payload !== 'string') serialisedAs(data, payload);
    return { id, type, data, metadata, stream, revision, position };
  }
  const stub = { id, type, data: serialisedAs({}, payload), stream, revision, position };
  return hasEnvelope
    ? { ...stub, metadata, unreadable: 'has a payload that is not a JSON object' }
    : { ...stub, metadata: NO_ENVELOPE, unreadable: 'has no valid metadata' };
}

export function requireReadable(event: StoredEvent): StoredEvent {
  if (event.unreadable !== undefined) throw new UnreadableEvent(event, event.unreadable);
  return event;
}

/** Any format passes, so that an event from a newer Decklog is seen by its reader, not dropped. */
export function isEnvelope(metadata: unknown): metadata is EventMetadata {
  const { format, hash, payloadDigest } = (metadata ?? {}) as Partial<EventMetadata>;
  return typeof format === 'number' && typeof hash === 'string' && typeof payloadDigest === 'string';
}

/** For a step of the start that a server can do without. The stopped stream has been named in its log. */
export function passOverUnreadable(error: unknown): undefined {
  if (!(error instanceof UnreadableEvent)) throw error;
}
