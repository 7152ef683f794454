import { DecklogError } from '../../contracts/index.js';
import { CATEGORIES, type Position, type StoredEvent } from '../event-log.js';
import { isEnvelope, parsed, storedEventOf } from '../unreadable.js';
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
    const kept = this.has(name) ? parsed(metadata.toString()) : undefined;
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
