import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { json } from 'node:stream/consumers';
import { Type } from '@sinclair/typebox';
import { WebSocket } from 'ws';
import { DecklogError } from '../../contracts/index.js';
import { HOST_LINK_PATH, MAX_LINK_FRAME_BYTES } from '../../contracts/link/server-calls.js';
import { requireValid } from '../../contracts/validation.js';
import { errorOf, Failure } from './call-socket.js';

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
