import type { Writable } from 'node:stream';
import type { Observable } from 'rxjs';
import type { ChatEvent, ConversationStatus, Role, ServerFrame } from '../contracts/index.js';
import type { Position } from '../event-log/index.js';
import type { Metadata } from '../event-sourcing/index.js';

/** What a block had streamed before one of its deltas, newest first. A secret may begin there. */
export type EarlierDeltas = (delta: ChatEvent) => Iterable<string>;

/** Takes withheld text out of a frame. */
export interface Masking {
  /** Another object whenever the secrets have changed. */
  readonly mask: unknown;
  json(json: string, earlier?: EarlierDeltas): string;
}

/** As much of a WebSocket as an outlet needs. */
export interface Wire {
  readonly bufferedAmount: number;
  send(frame: string | Buffer, options: { binary: boolean }, onSent?: () => void): void;
}

const HIGH_WATER_BYTES = 256 * 1024;
const MAX_CORKED_BYTES = 16 * 1024;
const AS_TEXT = { binary: false };

/** A record as JSON. Its frame is masked and encoded once, for all the sockets that it goes to. */
export interface SharedRecord {
  readonly json: string;
  frame?: { mask: unknown; bytes: Buffer };
}

const sharedRecords = new WeakMap<object, SharedRecord>();

/**
 * The sending side of a socket. A sender that awaits it never runs more than a frame past the high-water mark.
 * It never rejects: a socket that has failed closes, and that ends its feeds.
 */
export class Outlet {
  constructor(
    private readonly socket: Wire,
    private readonly connection: Writable,
    private readonly outgoing: Masking,
  ) {}

  send(frame: ServerFrame): Promise<void> {
    return this.sendText(JSON.stringify(frame));
  }

  sendText(json: string): Promise<void> {
    return this.write(this.outgoing.json(json));
  }

  /** `record` must never change. */
  sendRecord(record: object): Promise<void> {
    const shared = sharedRecords.get(record) ?? { json: JSON.stringify(record) };
    sharedRecords.set(record, shared);
    return this.sendShared(shared);
  }

  /** For chat events, which are too many for a WeakMap: it would keep each frame until the next full collection. */
  sendShared(record: SharedRecord, earlier?: EarlierDeltas): Promise<void> {
    const { mask } = this.outgoing;
    if (!record.frame || record.frame.mask !== mask) {
      const text = this.outgoing.json(`{"event":"record","data":${record.json}}`, earlier);
      record.frame = { mask, bytes: Buffer.from(text) };
    }
    return this.write(record.frame.bytes);
  }

  private write(frame: string | Buffer): Promise<void> {
    // The frames of one tick share system calls, but a burst to a crowd must not all wait in memory.
    if (this.connection.writableCorked === 0) {
      this.connection.cork();
      process.nextTick(() => this.connection.uncork());
    } else if (this.connection.writableLength >= MAX_CORKED_BYTES) {
      this.connection.uncork();
      this.connection.cork();
    }
    if (this.socket.bufferedAmount >= HIGH_WATER_BYTES)
      return new Promise((resolve) => this.socket.send(frame, AS_TEXT, () => resolve()));
    this.socket.send(frame, AS_TEXT);
    return Promise.resolve();
  }
}

/** The other end of an authenticated socket. */
export interface Peer {
  actor: string;
  role: Role;
  outlet: Outlet;
  /** For the frame being handled. `causation` is the client's own id for it, where it gave one. */
  metadata(causation?: string): Metadata;
  /** Closes the socket over a feed that cannot go on. The client then reconnects and resumes. */
  fail(error: unknown): void;
}

export interface ListChange {
  id: string;
  position: Position;
}

/** A list that clients subscribe to, as one actor may see it. No two of its items change at the same position. */
export interface ProjectionSource {
  changes: Observable<ListChange>;
  /** The item whose last change is the first after this position. */
  nextChange(after: Position): ListChange | undefined;
  /** Its present value, or null if the actor may not see it. It may be a promise. */
  presentValue(id: string): unknown;
  /** For values whose own shape has no place for a status. */
  statusOf?(id: string): ConversationStatus | undefined;
}
