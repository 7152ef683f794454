import type { Writable } from 'node:stream';
import type { WebSocket } from 'ws';
import type { ServerFrame } from '../../../libs/contracts/index.js';
import type { OutgoingMask } from '../withholding/outgoing-mask.js';

const HIGH_WATER_BYTES = 256 * 1024;
const MAX_CORKED_BYTES = 16 * 1024;
const AS_TEXT = { binary: false };

/** A record's frame is masked and encoded once, for all the sockets that it goes to. */
const sharedFrames = new WeakMap<object, { mask: unknown; bytes: Buffer }>();

/**
 * The sending side of a socket. A sender that awaits it never runs more than a frame past the high-water mark.
 * It never rejects: a socket that has failed closes, and that ends its feeds.
 */
export class Outlet {
  constructor(
    private readonly socket: WebSocket,
    private readonly connection: Writable,
    private readonly outgoing: OutgoingMask,
  ) {}

  send(frame: ServerFrame): Promise<void> {
    return this.sendText(JSON.stringify(frame));
  }

  sendText(json: string): Promise<void> {
    return this.write(this.outgoing.json(json));
  }

  /** `record` must never change. It may stand for a record whose JSON is already known. */
  sendRecord(record: object, json?: string): Promise<void> {
    const { mask } = this.outgoing;
    let frame = sharedFrames.get(record);
    if (frame?.mask !== mask) {
      const text = this.outgoing.json(`{"event":"record","data":${json ?? JSON.stringify(record)}}`);
      frame = { mask, bytes: Buffer.from(text) };
      sharedFrames.set(record, frame);
    }
    return this.write(frame.bytes);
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
