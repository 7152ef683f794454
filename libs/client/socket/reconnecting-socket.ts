import WebSocket from 'isomorphic-ws';
import { DecklogError } from '../../contracts/errors.js';
import type { ClientFrame, CLOSE_CODES, ServerFrame } from '../../contracts/index.js';
import { GRANTEES } from '../../contracts/roles.js';
import { request } from '../http/transport.js';
import { addressOf, authorization, retryDelayMs, type ClientOptions } from '../options.js';

const TOKEN_REVOKED: typeof CLOSE_CODES.tokenRevoked = 4401;
const HEARTBEAT_MS = 15_000;

export interface SocketListener {
  /** Where each attempt connects, with any query. The default is `ws`. */
  path?(): string;
  opened(): void;
  received(frame: ServerFrame): void;
  /** The socket dropped or did not open. Another attempt follows. */
  lost?(): void;
  /** What was received so far may hold a secret that is now withheld. A new socket follows. */
  outdated?(): void;
  /** No attempt can succeed, and none follows. */
  refused(error: DecklogError): void;
}

export class ReconnectingSocket {
  hasOpened = false;
  private socket: WebSocket | undefined;
  /** The heartbeat while there is a socket, and the wait before the next attempt while there is none. */
  private timer: ReturnType<typeof setTimeout> | undefined;
  private failures = 0;
  /** The version of the withheld secrets under which frames have come. Unknown until one has. */
  private withheld: number | undefined;
  private readonly lifetime = new AbortController();

  constructor(
    private readonly options: ClientOptions,
    private readonly listener: SocketListener,
  ) {
    this.connect();
  }

  /** Does nothing without an open socket: the listener says again what matters once there is one. */
  send(frame: ClientFrame): void {
    if (this.socket?.readyState !== WebSocket.OPEN) return;
    this.options.onFrame?.(frame);
    this.socket.send(JSON.stringify(frame));
  }

  /** Opening proves little, since a server may accept and then fail. The listener says when it is served. */
  resetBackoff(): void {
    this.failures = 0;
  }

  reconnect(): void {
    if (this.lifetime.signal.aborted) return;
    this.discard();
    this.timer = setTimeout(() => this.connect(), retryDelayMs(this.failures++, this.options));
    this.listener.lost?.();
  }

  close(): void {
    this.lifetime.abort();
    this.discard();
  }

  private connect(): void {
    const url = addressOf(this.options, this.listener.path?.() ?? 'ws');
    url.protocol = url.protocol.replace('http', 'ws');
    // A browser ignores the third argument, and sends its cookie.
    const socket = new WebSocket(url, [], { headers: authorization(this.options) });
    let opened = false;
    this.socket = socket;
    this.expectTraffic();
    socket.onerror = () => undefined; // A close event always follows.
    socket.onopen = () => {
      opened = this.hasOpened = true;
      this.expectTraffic();
      this.listener.opened();
    };
    socket.onmessage = ({ data }) => this.receive(data as string);
    socket.onclose = ({ code }) => {
      if (code === TOKEN_REVOKED) {
        this.refuse(new DecklogError('unauthenticated', 'The token was revoked.', 'Sign in again.'));
      } else if (opened) this.reconnect();
      else void this.reconnectUnlessRefused(socket);
    };
  }

  private receive(text: string): void {
    let frame: ServerFrame;
    try {
      frame = JSON.parse(text) as ServerFrame;
    } catch (cause) {
      const message = `${this.options.url} sent a frame that is not JSON.`;
      this.refuse(new DecklogError('internal', message, 'Check the address.', { cause }));
      return;
    }
    this.expectTraffic();
    this.options.onFrame?.(frame);
    // The observer may have closed or replaced the socket.
    if (!this.socket) return;
    const known = this.withheld;
    this.withheld = frame.event === 'withheld' ? frame.data.version : (known ?? 0);
    if (known !== undefined && known !== this.withheld) {
      this.reconnect();
      this.listener.outdated?.();
    } else this.listener.received(frame);
  }

  /** A browser does not tell why an upgrade failed, so the token is tried over HTTP. */
  private async reconnectUnlessRefused(failed: WebSocket): Promise<void> {
    const { signal } = this.lifetime;
    const answer = await request(this.options, 'GET me', { signal }).then(
      ({ role }) =>
        !this.listener.path &&
        !GRANTEES.includes(role) &&
        new DecklogError('forbidden', `The role ${role} cannot open conversations.`),
      (error: unknown) => error,
    );
    if (this.socket !== failed) return;
    if (answer instanceof DecklogError && ['unauthenticated', 'forbidden'].includes(answer.code)) {
      this.refuse(answer);
    } else this.reconnect();
  }

  /** Browsers hide WebSocket pings from scripts, so a silent server is probed with a frame. */
  private expectTraffic(): void {
    const { heartbeatMs = HEARTBEAT_MS } = this.options;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.timer = setTimeout(() => this.reconnect(), heartbeatMs);
      this.send({ event: 'ping', data: {} });
    }, heartbeatMs);
  }

  private refuse(error: DecklogError): void {
    this.close();
    this.listener.refused(error);
  }

  private discard(): void {
    clearTimeout(this.timer);
    const socket = this.socket;
    if (!socket) return;
    this.socket = undefined;
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
    // Node would stay alive for a dead peer's answer to the close. Browsers have no `terminate`.
    (socket as Partial<WebSocket>).terminate?.();
  }
}
