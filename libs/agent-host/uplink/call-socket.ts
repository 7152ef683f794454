import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { json } from 'node:stream/consumers';
import { Type, type Static } from '@sinclair/typebox';
import { createBirpc, type BirpcReturn } from 'birpc';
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
import type { Send } from '../../contracts/link/call-ends.js';
import { variant } from '../../contracts/link/effects.js';
import { HOST_LINK_PATH, MAX_LINK_FRAME_BYTES } from '../../contracts/link/server-calls.js';
import { requireValid } from '../../contracts/validation.js';

/** Together under the 10 s that a stop waits for its proof, so that a silent cut is known for one by then. */
const PING_INTERVAL_MS = 1000;
const MAX_SILENT_PINGS = 7;
const CLOSE_MALFORMED = 1008;
const HANDSHAKE_TIMEOUT_MS = 5000;
const UNEXPECTED = new DecklogError('internal', 'The other end of the host link failed.', 'See its log.');

export const Failure = Type.Object({
  code: oneOf(...(Object.keys(ERROR_STATUS) as ErrorCode[])),
  message: Type.String(),
  suggestion: Type.Optional(Type.String()),
});

const Refusal = Type.Object({ error: Failure });
const id = Type.Union([Type.String(), integer(1)]);
/** Every version of the link has these frames, so a host of an older one can be told to upgrade. */
const Frame = taggedBy('type', [
  variant('call', { id, method: Type.String(), args: Type.Array(Type.Unknown()) }),
  variant('answer', { id, value: Type.Unknown() }),
  variant('failure', { id, error: Failure }),
]);
type Frame = Static<typeof Frame>;

/** A request or a response, as birpc has it. */
type Message = { i: Frame['id'] } & (
  { t: 'q'; m: string; a: unknown[] } | { t: 's'; r?: unknown; e?: unknown }
);
type Calls = Record<string, (...args: unknown[]) => Promise<unknown>>;

export class LinkLost extends DecklogError {
  constructor() {
    const remedy = 'Try again once the host is back.';
    super('unavailable', 'The link between the host and its server was lost.', remedy);
  }
}

/** Either end of the host link: calls and their answers, both ways, over one WebSocket. */
export class CallSocket {
  readonly closed: Promise<void>;
  private readonly rpc: BirpcReturn<Calls, object, false>;

  constructor(
    private readonly socket: WebSocket,
    connection: Socket,
    answer: Send,
    private readonly log: Logger,
  ) {
    const watch = this.watchForSilence(connection);
    this.rpc = createBirpc<Calls, object, false>(
      {},
      {
        proxify: false,
        // A check may run for hours. A dead link is found by its silence.
        timeout: -1,
        resolver:
          (method) =>
          (...args: unknown[]) =>
            answer(method, args),
        post: (message: Message) => this.isOpen && socket.send(JSON.stringify(this.frameOf(message))),
        on: (take) => void socket.on('message', (bytes: Buffer) => this.receive(bytes, take)),
      },
    );
    socket.on('error', (err) => log.debug({ err }, 'The host link failed'));
    this.closed = new Promise((resolve) => socket.once('close', resolve)).then(() => {
      clearInterval(watch);
      this.rpc.$close(new LinkLost());
    });
  }

  get isOpen(): boolean {
    return this.socket.readyState === this.socket.OPEN;
  }

  readonly call: Send = (method, args) =>
    this.isOpen ? this.rpc.$call(method, ...args) : Promise.reject(new LinkLost());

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

  private receive(bytes: Buffer, take: (message: Message) => void): void {
    try {
      if (this.isOpen) take(messageOf(requireValid(Frame, JSON.parse(bytes.toString()), 'frame')));
    } catch (err) {
      this.log.warn({ err }, 'The host link is closed over a malformed frame');
      this.socket.close(CLOSE_MALFORMED, 'A frame was malformed.');
    }
  }

  private frameOf({ i: id, ...message }: Message): Frame {
    if (message.t === 'q') return { type: 'call', id, method: message.m, args: message.a };
    const { r: value, e: err } = message;
    if (!err) return { type: 'answer', id, value };
    // An error that nobody meant to throw may name a path, so it stays at this end.
    if (!(err instanceof DecklogError)) this.log.error({ err }, 'A call over the host link failed');
    const { code, message: problem, suggestion } = err instanceof DecklogError ? err : UNEXPECTED;
    return { type: 'failure', id, error: { code, message: problem, suggestion } };
  }
}

function messageOf(frame: Frame): Message {
  if (frame.type === 'call') return { t: 'q', i: frame.id, m: frame.method, a: frame.args };
  return {
    t: 's',
    i: frame.id,
    ...(frame.type === 'answer' ? { r: frame.value } : { e: errorOf(frame.error) }),
  };
}

export function errorOf({ code, message, suggestion }: Static<typeof Failure>): DecklogError {
  return new DecklogError(code, message, suggestion);
}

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
