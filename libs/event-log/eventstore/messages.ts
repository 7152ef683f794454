import { BEFORE_FIRST_EVENT, NO_STREAM, type NewEvent } from '../event-log.js';
import { jsonOf } from '../serialised.js';
import type { ReadResponse } from './wire.js';

/** A subscription says how far it has come after this many events, whoever wrote them. */
const EVENTS_PER_CHECKPOINT = 100;
/** How many events the server looks through before it lets another read have a turn. */
const EVENTS_PER_SCAN = 4000;

/** Where an event lies in the database, whoever wrote it. */
export interface Place {
  id: string;
  stream: string;
  revision: number;
  /** In bytes, so a number holds it exactly up to 8 PiB. */
  offset: number;
}

export interface Recorded extends Place {
  type: string;
  data: Buffer;
  metadata: Buffer;
}

export type Proposed = Omit<NewEvent, 'metadata'> & { metadata: object };

export function appendTo(name: string, revision: number, events: Proposed[]): object {
  return {
    options: revision === NO_STREAM ? { stream: { name }, noStream: {} } : { stream: { name }, revision },
    events: events.map(({ id, type, data, metadata }) => ({
      id: { text: id },
      headers: { type, 'content-type': 'application/json' },
      metadata: jsonOf(metadata),
      data: jsonOf(data),
    })),
    isFinal: true,
  };
}

/** `from` is included, and Infinity is the stream's end. */
export function readStream(name: string, from: number, count: number, backwards = false): object {
  const one = from === Infinity ? { stream: { name }, end: {} } : { stream: { name }, revision: from };
  return read({ one, count, backwards, noFilter: {} });
}

/** The database's newest event, whoever wrote it. */
export function readNewest(): object {
  return read({ all: allFrom(Infinity), count: 1, backwards: true, noFilter: {} });
}

/** The streams with these prefixes, from an offset to the end, or backwards from the end if that is Infinity. */
export function scan(prefixes: string[], from: number): object {
  const filter = { names: { prefixes }, window: EVENTS_PER_SCAN };
  return read({ all: allFrom(from), count: Number.MAX_SAFE_INTEGER, backwards: from === Infinity, filter });
}

export function subscribeTo(prefixes: string[], after: number): object {
  const filter = { names: { prefixes }, window: EVENTS_PER_CHECKPOINT, windowsPerCheckpoint: 1 };
  return read({ all: allFrom(after), subscription: {}, filter });
}

export function recordedIn({ found }: ReadResponse): Recorded | undefined {
  if (!found) return undefined;
  const { id, stream, revision, commit, headers, data, metadata } = found.event;
  return {
    id: id.text,
    stream: stream.name,
    revision: revision.toNumber(),
    offset: commit.toNumber(),
    type: headers.type,
    data,
    metadata,
  };
}

function read(options: object): object {
  return { options: { ids: { text: {} }, ...options } };
}

function allFrom(offset: number): object {
  if (offset === BEFORE_FIRST_EVENT) return { start: {} };
  return offset === Infinity ? { end: {} } : { position: { commit: offset, prepare: offset } };
}
