import { DecklogError } from '../contracts/index.js';
import { jsonOf } from './serialised.js';

/** EventStoreDB refuses an append over 1 MiB by default. Both adapters keep this margin below that. */
export const MAX_APPEND_BYTES = 900 * 1024;

/** A stream is named `CATEGORY-ID`. In a shared database, these tell Decklog's streams from other programs'. */
export const CATEGORIES = [
  'conversation',
  'execution',
  'task',
  'blob',
  'actor',
  'name',
  'inbox',
  'host',
  'server',
  'capability',
  'withholding',
  'webhook',
  'loss',
  'allow',
  'cap',
  'erasure',
] as const;
export type Category = (typeof CATEGORIES)[number];

/** The expected revision of a stream that has no events. Revisions are dense from 0. */
export const NO_STREAM = -1;

/** A place in the order of all events. Positions rise but are sparse: keep them, never compute one. */
export type Position = number;
export const BEFORE_FIRST_EVENT: Position = -1;

export interface EventMetadata {
  /** The version of this envelope and of the chain's rules. */
  format: number;
  /** The version of this type's payload. */
  schemaVersion: number;
  at: string;
  actor: string;
  causation: string;
  correlation: string;
  /** Marks the last event of a decision, so that readers apply it whole. */
  last: boolean;
  salt: string;
  payloadDigest: string;
  /** The hash of the stream's previous event, or null for its first. */
  previous: string | null;
  hash: string;
}

export interface NewEvent {
  /** A random UUID, minted once and kept for every retry of the same append. */
  id: string;
  type: string;
  data: object;
  metadata: EventMetadata;
}

export interface StoredEvent extends NewEvent {
  stream: string;
  revision: number;
  position: Position;
  /** What is wrong with it, if it cannot be parsed. Only `follow` gives such an event, with an empty payload. */
  unreadable?: string;
}

export interface ReadOptions {
  /** Included. The default is the first event, or the last when reading backwards. */
  from?: number;
  backwards?: boolean;
  limit?: number;
}

/** It remembers the newest event that it has stored or followed, and throws `LogDiverged` while the store lacks that. */
export abstract class EventLog {
  /**
   * Stores all the events or none, and resolves to the last one's position once they are durable.
   * Repeating an append that was stored, with the same ids and revision, succeeds and writes nothing.
   */

  abstract append(stream: string, expectedRevision: number, events: NewEvent[]): Promise<Position>;
  /** Holds a bounded number of events at a time. A stream that does not exist is empty. It may throw `UnreadableEvent`. */
  abstract read(stream: string, options?: ReadOptions): AsyncIterable<StoredEvent>;
  /**
   * Every event after a position, in order and once, in batches of bounded size, until the signal aborts.
   * It outlasts outages. A batch may end in the middle of an append.
   */
  abstract follow(after: Position, signal: AbortSignal): AsyncIterable<StoredEvent[]>;
  /** The position of the newest event that `follow` would give. */
  abstract head(): Promise<Position>;
  /**
   * Deletes whole streams, and resolves once their events are in no byte of the store's files. Safe to repeat.
   * The log's newest event must be of another stream.
   */
  abstract erase(streams: string[]): Promise<void>;

  abstract close(): Promise<void>;
}

export class RevisionConflict extends Error {
  override readonly name = 'RevisionConflict';

  constructor(stream: string, expectedRevision: number) {
    super(`Stream ${stream} is not at revision ${expectedRevision}.`);
  }
}

export class AppendTooLarge extends DecklogError {
  constructor(bytes: number) {
    super('too_large', `A write of ${bytes} bytes is over the log's limit of ${MAX_APPEND_BYTES}.`);
  }
}

/** The log did not answer. After an append, this leaves it unknown whether the events were stored. */
export class LogUnavailable extends DecklogError {
  constructor(message: string, suggestion: string, cause?: unknown) {
    super('unavailable', message, suggestion, { cause });
  }
}

export class LogDiverged extends LogUnavailable {
  declare readonly suggestion: string;

  constructor() {
    super(
      'The log lacks events that Decklog has already seen, as it would if it were put back from an older copy.',
      'Put the newer log back. Or stop the server, and run "decklog accept-log" to see what was lost and go on without it.',
    );
  }
}

export class LogClosed extends LogUnavailable {
  constructor() {
    super('The event log is closed.', 'Try again once the server has restarted.');
  }
}

/** A batch closes with the event that reaches either limit, so it holds under 2 MiB of stored JSON. */
export const BATCH_EVENTS = 256;
export const BATCH_BYTES = 1024 * 1024;

/** Counts as EventStoreDB does: data, metadata, and the type at two bytes a character. */
export function appendSize(events: NewEvent[]): number {
  return events.reduce(
    (bytes, { type, data, metadata }) =>
      bytes + jsonOf(data).length + jsonOf(metadata).length + 2 * type.length,
    0,
  );
}

/** Refuses, alike for both adapters, what EventStoreDB would refuse or would take to mean something else. */
export function requireAppendable(stream: string, expectedRevision: number, events: NewEvent[]): void {
  if (!isUserStream(stream))
    throw new DecklogError('invalid_input', 'A stream name may not be empty or start with "$".');
  if (!Number.isSafeInteger(expectedRevision) || expectedRevision < NO_STREAM)
    throw new DecklogError('invalid_input', `${expectedRevision} is not a revision.`);
  if (events.length === 0) throw new DecklogError('invalid_input', 'An append needs at least one event.');
  const bytes = appendSize(events);
  if (bytes > MAX_APPEND_BYTES) throw new AppendTooLarge(bytes);
}

export function isUserStream(stream: string): boolean {
  return stream !== '' && !stream.startsWith('$');
}
