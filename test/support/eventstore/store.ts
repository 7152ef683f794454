import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';

export interface Proposed {
  id: string;
  type: string;
  contentType: string;
  data: Uint8Array;
  metadata: Uint8Array;
}

export interface Written extends Proposed {
  stream: string;
  revision: number;
  position: number;
}

export interface Append {
  stream: string;
  /** -1 is "no stream". */
  expected: number | 'any';
  events: Proposed[];
}

export type Outcome =
  | { kind: 'success'; last: Written }
  | { kind: 'wrong-revision'; current: number }
  | { kind: 'deleted' }
  | { kind: 'too-large'; limit: number };

const RECORD_HEADER_BYTES = 97;
const TOMBSTONE = '$streamDeleted';
const SYSTEM_EVENT_EVERY = 5;

/** EventStoreDB's rules for writing, with nothing of the wire. */
export class Store extends EventEmitter<{ written: [] }> {
  readonly all: Written[] = [];
  readonly tombstoned = new Set<string>();
  scavenges = 0;
  maxAppendBytes = 1024 * 1024;
  private readonly streams = new Map<string, Written[]>();
  private nextPosition = 0;
  private appends = 0;

  constructor() {
    super();
    this.setMaxListeners(0);
    this.writeSystemEvent();
  }

  eventsOf(stream: string): Written[] {
    return this.streams.get(stream) ?? [];
  }

  /** As when its files are put back from a copy. */
  replaceWith(events: Written[]): void {
    this.all.length = this.nextPosition = 0;
    this.streams.clear();
    for (const event of events) this.write(event.stream, event);
  }

  /** The stream's events stay in `$all` until a scavenge. */
  tombstone(stream: string): void {
    this.tombstoned.add(stream);
    const nothing = new Uint8Array();
    const contentType = 'application/octet-stream';
    this.write(stream, { id: randomUUID(), type: TOMBSTONE, contentType, data: nothing, metadata: nothing });
    this.emit('written');
  }

  /** Takes all of a tombstoned stream but its tombstone. The other events keep their positions. */
  scavenge(): void {
    this.writeSystemEvent();
    const kept = this.all.filter(({ stream, type }) => !this.tombstoned.has(stream) || type === TOMBSTONE);
    this.all.length = 0;
    for (const event of kept) this.all.push(event);
    this.scavenges += 1;
    this.emit('written');
  }

  append({ stream, expected, events }: Append): Outcome {
    if (this.tombstoned.has(stream)) return { kind: 'deleted' };
    if (events.reduce((bytes, event) => bytes + sizeOf(event), 0) > this.maxAppendBytes)
      return { kind: 'too-large', limit: this.maxAppendBytes };
    const stored = this.eventsOf(stream);
    const current = stored.length - 1;
    if (expected !== 'any' && expected !== current) {
      const isRepeat = events.every(({ id }, index) => stored[expected + 1 + index]?.id === id);
      return isRepeat
        ? { kind: 'success', last: stored[expected + events.length]! }
        : { kind: 'wrong-revision', current };
    }
    const last = events.map((event) => this.write(stream, event)).at(-1)!;
    if (++this.appends % SYSTEM_EVENT_EVERY === 0) this.writeSystemEvent();
    this.emit('written');
    return { kind: 'success', last };
  }

  private writeSystemEvent(): void {
    this.write('$$$scavenges', {
      id: randomUUID(),
      type: '$metadata',
      contentType: 'application/json',
      data: Buffer.from('{"$maxAge":2592000}'),
      metadata: new Uint8Array(),
    });
  }

  private write(stream: string, event: Proposed): Written {
    const stored = this.eventsOf(stream);
    const written = { ...event, stream, revision: stored.length, position: this.nextPosition };
    this.nextPosition += RECORD_HEADER_BYTES + stream.length + sizeOf(event);
    stored.push(written);
    this.streams.set(stream, stored);
    this.all.push(written);
    return written;
  }
}

function sizeOf({ data, metadata, type }: Proposed): number {
  return data.length + metadata.length + 2 * type.length;
}
