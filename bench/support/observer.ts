import { once } from 'node:events';
import { WebSocket } from 'ws';
import type { ServerProcess } from '../../test/support/server-process.js';

const ATTACHED = Buffer.from('{"event":"attached"');
const ERROR = Buffer.from('{"event":"error"');

type Address = Pick<ServerProcess, 'url' | 'adminToken'>;

export async function openSocket({ url, adminToken }: Address): Promise<WebSocket> {
  const socket = new WebSocket(`${url}/ws`, { headers: { authorization: `Bearer ${adminToken}` } });
  await once(socket, 'open');
  return socket;
}

/** A bare socket that has attached. The typed client would spend the machine on building a transcript for each. */
export async function observe(server: Address, conversation: string): Promise<WebSocket> {
  const socket = await openSocket(server);
  socket.send(JSON.stringify({ event: 'attach', data: { conversation } }));
  await new Promise<void>((resolve, reject) =>
    socket.on('message', function watch(frame: Buffer) {
      if (startsWith(frame, ERROR)) reject(new Error(frame.toString()));
      if (!startsWith(frame, ATTACHED)) return;
      socket.off('message', watch);
      resolve();
    }),
  );
  return socket;
}

function startsWith(frame: Buffer, start: Buffer): boolean {
  return start.equals(frame.subarray(0, start.length));
}
