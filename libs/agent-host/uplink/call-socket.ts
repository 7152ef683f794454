import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { json } from 'node:stream/consumers';
import { Type, type Static } from '@sinclair/typebox';
import type { Logger } from 'pino';
import { WebSocket } from 'ws';
import {
  DecklogError,
  ERROR_STATUS,
  integer,
  oneOf,
  taggedBy,
  type ErrorCode,
} from '../../contracts/index.js';
import type { Send } from '../../contracts/link/call-table.js';
import { HOST_LINK_PATH, MAX_LINK_FRAME_BYTES } from '../../contracts/link/server-calls.js';
import { variant } from '../../contracts/link/variant.js';
import { requireValid } from '../../contracts/validation.js';

/** Together under the 10 s that a stop waits for its proof, so that a silent cut is known for one by then. */
const PING_INTERVAL_MS = 1000;
const MAX_SILENT_PINGS = 7;
const CLOSE_MALFORMED = 1008;

export const Failure = Type.Object({
  code: oneOf(...(Object.keys(ERROR_STATUS) as ErrorCode[])),
  message: Type.String(),
  suggestion: Type.Optional(Type.String()),
});

const Frame = taggedBy('type', [
  variant('call', { id: integer(1), method: Type.String(), args: Type.Array(Type.Unknown()) }),
  variant('answer', { id: integer(1), value: Type.Unknown() }),
  variant('failure', { id: integer(1), error: Failure }),
]);
type Frame = Static<typeof Frame>;

export class LinkLost extends DecklogError {
  constructor() {
    super(
      'unavailable',
      'The link between the host and its server was lost.',
      'Try again once the host is back.',
    );
  }
}

/** Either end of the host link: calls and their answers, both ways, over one WebSocket. */
export class CallSocket {
  readonly closed: Promise<void>;
  private readonly waiting = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
  private calls = 0;

  constructor(
    private readonly socket: WebSocket,
    connection: Socket,
    private readonly answer: Send,
    private readonly log: Logger,
  ) {
    const watch = this.watchForSilence(connection);
    socket.on('message', (bytes: Buffer) => this.receive(bytes));
    socket.on('error', (err) => log.debug({ err }, 'The host link failed'));
    this.closed = new Promise((resolve) => socket.once('close', resolve)).then(() => {
      clearInterval(watch);
      for (const call of this.waiting.values()) call.reject(new LinkLost());
    });
  }

  get isOpen(): boolean {
    return this.socket.readyState === this.socket.OPEN;
  }

  readonly call: Send = (method, args) =>
    new Promise((resolve, reject) => {
      if (!this.isOpen) throw new LinkLost();
      const id = ++this.calls;
      this.waiting.set(id, { resolve, reject });
      this.send({ type: 'call', id, method, args });
    });

  close(): void {
    this.socket.terminate();
  }

  /** Any byte is a sign of life: a pong can be stuck behind a large frame on a slow line. */
  private watchForSilence(connection: Socket): NodeJS.Timeout {
    let heard = connection.bytesRead;
    let silentPings = 0;
    return setInterval(() => {
      silentPings = connection.bytesRead === heard ? silentPings + 1 : 0;
      heard = connection.bytesRead;
      if (silentPings >= MAX_SILENT_PINGS) this.close();
      else if (this.isOpen) this.socket.ping();
    }, PING_INTERVAL_MS);
  }

  private receive(bytes: Buffer): void {
    if (!this.isOpen) return;
    let frame: Frame;
    try {
      frame = requireValid(Frame, JSON.parse(bytes.toString()), 'frame');
    } catch (err) {
      this.log.warn({ err }, 'The host link is closed over a malformed frame');
      this.socket.close(CLOSE_MALFORMED, 'A frame was malformed.');
      return;
    }
    const { id } = frame;
    if (frame.type === 'call') {
      this.answer(frame.method, frame.args).then(
        (value) => this.send({ type: 'answer', id, value }),
        (error: unknown) => this.send({ type: 'failure', id, error: this.failureOf(error) }),
      );
      return;
    }
    const call = this.waiting.get(id);
    this.waiting.delete(id);
    if (frame.type === 'answer') call?.resolve(frame.value);
    else call?.reject(errorOf(frame.error));
  }

  private send(frame: Frame): void {
    if (this.isOpen) this.socket.send(JSON.stringify(frame));
  }

  /** An error that nobody meant to throw may name a path, so it stays at this end. */
  private failureOf(err: unknown): Static<typeof Failure> {
    if (err instanceof DecklogError)
      return { code: err.code, message: err.message, suggestion: err.suggestion };
    this.log.error({ err }, 'A call over the host link failed');
    return {
      code: 'internal',
      message: 'The other end of the host link failed.',
      suggestion: 'See its log.',
    };
  }
}

export function errorOf({ code, message, suggestion }: Static<typeof Failure>): DecklogError {
  return new DecklogError(code, message, suggestion);
}

const HANDSHAKE_TIMEOUT_MS = 5000;
const Refusal = Type.Object({ error: Failure });

/** `adopt` is called as the socket opens, so that it misses no frame. */
export function dial<Link>(
  url: string,
  token: string,
  signal: AbortSignal,
  adopt: (socket: WebSocket, connection: Socket) => Link,
): Promise<Link> {
  const socket = new WebSocket(new URL(HOST_LINK_PATH, url.endsWith('/') ? url : `${url}/`), {
    headers: { authorization: `Bearer ${token}` },
    handshakeTimeout: HANDSHAKE_TIMEOUT_MS,
    maxPayload: MAX_LINK_FRAME_BYTES,
  });
  const giveUp = (): void => socket.terminate();
  signal.addEventListener('abort', giveUp);
  return new Promise<Link>((resolve, reject) => {
    socket.on('error', ({ message }) =>
      reject(new DecklogError('unavailable', `${url} cannot be reached: ${message}`)),
    );
    socket.once('unexpected-response', (_request, response) => {
      void refusalOf(url, response).then(reject).then(giveUp);
    });
    socket.once('upgrade', (response) => socket.once('open', () => resolve(adopt(socket, response.socket))));
  }).finally(() => signal.removeEventListener('abort', giveUp));
}

/** What is not in Decklog's own form comes from a proxy, whose server may be back soon. */
function refusalOf(url: string, response: IncomingMessage): Promise<DecklogError> {
  return json(response)
    .then((body) => errorOf(requireValid(Refusal, body, 'refusal').error))
    .catch(() => new DecklogError('unavailable', `${url} answered with status ${response.statusCode ?? 0}.`));
}
