import type { WebSocket } from 'ws';
import type { ServerFrame } from '../../../libs/contracts/index.js';
import type { OutgoingMask } from '../withholding/outgoing-mask.js';

const HIGH_WATER_BYTES = 256 * 1024;

/** The sending side of a socket. A sender that awaits it never runs more than a frame past the high-water mark. */
export class Outlet {
  constructor(
    private readonly socket: WebSocket,
    private readonly mask: OutgoingMask,
  ) {}

  send(frame: ServerFrame): Promise<void> {
    return this.sendText(JSON.stringify(frame));
  }

  sendRecord(json: string): Promise<void> {
    return this.sendText(`{"event":"record","data":${json}}`);
  }

  /** Never rejects: a socket that has failed closes, and that ends its feeds. */
  sendText(json: string): Promise<void> {
    const text = this.mask.json(json);
    if (this.socket.bufferedAmount >= HIGH_WATER_BYTES)
      return new Promise((resolve) => this.socket.send(text, () => resolve()));
    this.socket.send(text);
    return Promise.resolve();
  }
}
