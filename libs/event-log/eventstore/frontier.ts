import { StreamDeletedError } from '@eventstore/db-client';
import { LRUCache } from 'lru-cache';
import { DecklogError } from '../../contracts/index.js';
import { parsedJson } from '../../contracts/json-values.js';
import {
  BEFORE_FIRST_EVENT,
  CATEGORIES,
  LogDiverged,
  type Position,
  type StoredEvent,
} from '../event-log.js';
import { isEnvelope, storedEventOf } from '../unreadable.js';
import type { Link } from './link.js';
import { readNewest, readStream, scan, type Place, type Recorded } from './messages.js';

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

/** Another program counts as busy for this long after a subscription has passed over its events. */
const BUSY_MS = 100;
const LANDMARK_INTERVAL_MS = 5000;
const KEPT_LANDMARKS = 1000;
/** A scan is given the time of one call for each stretch of this length. */
const BYTES_PER_ANSWER = 16 * 1024 * 1024;

/** How far the database has been seen. It finds the head from there, and tells if a new link leads to another history. */
export class Frontier {
  /** Decklog's newest event at or before the offset `through`. */
  private newest?: Place & { position: Position };
  private through = BEFORE_FIRST_EVENT;
  /** Another program's event. While the database has it, all before it is as it was seen. */
  private landmark?: Place;
  /** For a position that was the head, the offset of a landmark with nothing of Decklog's between the two. */
  private readonly shortcuts = new LRUCache<Position, number>({ max: KEPT_LANDMARKS });
  private landmarkAt = -Infinity;
  private passedOthersAt = -Infinity;

  constructor(private readonly own: OwnStreams) {}

  /** Gives the event if it is Decklog's. */
  see(recorded: Recorded): StoredEvent | undefined {
    const event = this.own.eventOf(recorded);
    if (event) this.advance(recorded, event.position);
    return event;
  }

  advance({ id, stream, revision, offset }: Place, position: Position): void {
    if (offset <= (this.newest?.offset ?? BEFORE_FIRST_EVENT)) return;
    this.newest = { id, stream, revision, offset, position };
    this.through = Math.max(this.through, offset);
  }

  /** A subscription has shown `see` all of Decklog's events between these offsets. */
  pass(from: number, to: number): void {
    if (from > this.through || to <= this.through) return;
    this.through = to;
    this.passedOthersAt = performance.now();
  }

  shortcutFrom(position: Position): number | undefined {
    return this.shortcuts.get(position);
  }

  /** One call, unless the database's newest event is another program's and that program is not busy. */
  async head(link: Link, answerMs: number): Promise<Position> {
    const now = performance.now();
    if (now - this.passedOthersAt < BUSY_MS && now - this.landmarkAt < LANDMARK_INTERVAL_MS)
      await this.scanForwards(link, answerMs);
    else await this.findFromEnd(link, answerMs);
    return this.position;
  }

  async requireContinued(link: Link, answerMs: number): Promise<void> {
    const { newest, landmark } = this;
    if (!(await holds(link, newest, answerMs).catch(wasErased))) throw new LogDiverged();
    // The landmark only saves time, and may be a tombstone or lie in a stream that is closed to this user.
    if (!(await holds(link, landmark, answerMs).catch(() => false))) {
      this.landmark = undefined;
      this.shortcuts.clear();
    }
    this.through = Math.max(
      ...[this.newest, this.landmark].map((place) => place?.offset ?? BEFORE_FIRST_EVENT),
    );
    this.passedOthersAt = -Infinity;
  }

  private get position(): Position {
    return this.newest?.position ?? BEFORE_FIRST_EVENT;
  }

  private async findFromEnd(link: Link, answerMs: number): Promise<void> {
    const known = this.newest?.offset ?? BEFORE_FIRST_EVENT;
    const last = await link.readOne(readNewest(), answerMs);
    if ((last?.offset ?? BEFORE_FIRST_EVENT) < known) throw new Error('its log has become shorter');
    if (!last || this.see(last)) return;
    const scanMs = answerMs * Math.ceil((last.offset - this.through) / BYTES_PER_ANSWER);
    if (!this.newest && !this.landmark) await this.scanBackwards(link, scanMs);
    else if (last.offset > this.through) await this.scanForwards(link, scanMs);

    const { id, stream, revision, offset } = last;
    if (offset < this.through && offset <= (this.landmark?.offset ?? BEFORE_FIRST_EVENT)) return;
    this.through = Math.max(this.through, offset);
    this.landmark = { id, stream, revision, offset };
    this.landmarkAt = performance.now();
    if (offset > (this.newest?.offset ?? BEFORE_FIRST_EVENT)) this.shortcuts.set(this.position, offset);
  }

  private scanBackwards(link: Link, scanMs: number): Promise<void> {
    return link.read(scan(this.own.prefixes, Infinity), scanMs, (event) =>
      this.see(event) ? 'enough' : 'more',
    );
  }

  private scanForwards(link: Link, scanMs: number): Promise<void> {
    return link.read(scan(this.own.prefixes, this.through), scanMs, (event) => {
      this.see(event);
      return 'more';
    });
  }
}

/** Ids are random, so a database that has an event in its place has all that came before it too. */
async function holds(link: Link, place: Place | undefined, answerMs: number): Promise<boolean> {
  if (!place) return true;
  const found = await link.readOne(readStream(place.stream, place.revision, 1), answerMs);
  return found?.id === place.id && found.offset === place.offset;
}

/** Its stream was deleted after it was seen, so the database has gone on from there. */
function wasErased(error: unknown): true {
  if (error instanceof StreamDeletedError) return true;
  throw error;
}
