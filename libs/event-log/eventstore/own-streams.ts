import { DecklogError } from '../../contracts/index.js';
import { parsedJson } from '../../contracts/json-values.js';
import { BEFORE_FIRST_EVENT, CATEGORIES, type Position, type StoredEvent } from '../event-log.js';
import { isEnvelope, storedEventOf } from '../unreadable.js';
import type { Recorded } from './messages.js';

/** Tells one installation's streams and events from whatever else the database holds. */
export class OwnStreams {
  /** By these the server leaves out other programs' events, which then cost Decklog nothing. */
  readonly prefixes: string[];
  private readonly namespace: string;

  constructor(namespace: string | undefined) {
    this.namespace = namespace === undefined ? '' : `${namespace}.`;
    this.prefixes = CATEGORIES.map((category) => this.nameOf(`${category}-`));
  }

  nameOf(stream: string): string {
    return this.namespace + stream;
  }

  has(name: string): boolean {
    return this.prefixes.some((prefix) => name.startsWith(prefix));
  }

  requireFollowed(stream: string): void {
    if (!this.has(this.nameOf(stream)))
      throw new DecklogError('invalid_input', `The stream ${stream} is of no known category.`);
  }

  /** Gives nothing for an event that another program wrote, whatever its stream is called. */
  eventOf({ id, type, stream: name, revision, offset, data, metadata }: Recorded): StoredEvent | undefined {
    const kept = this.has(name) ? parsedJson(metadata.toString()) : undefined;
    if (!isEnvelope(kept)) return undefined;
    const stream = name.slice(this.namespace.length);
    if (!('copiedPosition' in kept))
      return storedEventOf({ id, type, stream, revision, position: offset }, data, kept);
    // An event that was copied from an embedded log has its position there beside its envelope.
    const { copiedPosition, ...envelope } = kept;
    return storedEventOf(
      { id, type, stream, revision, position: copiedPosition as Position },
      data,
      envelope,
    );
  }
}

/** It has one note from before the copy and one from after. They have no envelope, so no reader is given them. */
export const COPY_STREAM = 'decklog-copy';

/**
 * Copied events keep their positions, since clients hold those in cursors. An embedded log counts events and
 * EventStoreDB counts bytes, so whatever is appended after the copy still has a higher position than all of it.
 */
export interface CopyNote {
  /** The id of the embedded log's first event. */
  source: string;
  /** The position of the last copied event. Null while the copy is under way. */
  through: Position | null;
  /** Where the note itself lies in the database. */
  offset: number;
}

/** The database knows nothing of a copied position, so a follower amid the copy starts over and skips. */
export function offsetToFollowFrom(after: Position, copy: CopyNote | undefined): number {
  if (!copy) return after;
  if (copy.through === null || after < copy.through) return BEFORE_FIRST_EVENT;
  return after === copy.through ? copy.offset : after;
}
