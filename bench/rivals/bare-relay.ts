import { once } from 'node:events';
import { WebSocket } from 'ws';
import { DeltaMerger } from '../../libs/agent-host/observations/outbox.js';
import { startStoringScript } from '../support/processes.js';
import type { Watched } from '../support/speech.js';

/** Like a host, it joins each agent's words with the product's own merger, and has one batch on its way at a time. */
export async function startBareRelay() {
  const { url, pid, stop } = await startStoringScript(new URL('bare-relay-server.js', import.meta.url));
  const open = async (path: string) => {
    const socket = new WebSocket(url + path).on('error', () => undefined);
    await once(socket, 'open');
    return socket;
  };
  const host = await open('/host');
  const waiting: [string, string][] = [];
  let isSending = false;
  const send = async () => {
    for (isSending = true; waiting.length > 0; await once(host, 'message'))
      host.send(JSON.stringify(waiting.splice(0)));
    isSending = false;
  };
  let agents = 0;
  const startAgent = async (): Promise<Watched> => {
    const path = `/${(agents += 1)}`;
    const merger = new DeltaMerger((observation) => {
      if ('text' in observation) waiting.push([path, observation.text]);
      if (!isSending) void send();
    });
    const stream = (text: string) =>
      merger.push({ type: 'text-streamed', message: path, block: 0, kind: 'text', text });
    return { agent: { stream, endMessage: () => merger.flush() }, socket: await open(path) };
  };
  return { pid, startAgent, [Symbol.asyncDispose]: stop };
}
