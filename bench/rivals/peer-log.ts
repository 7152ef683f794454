import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { call, open } from '../support/http.js';
import { startStoringScript } from '../support/processes.js';
import type { RivalLog, RivalStream } from './rival-log.js';

const headers = { 'content-type': 'application/json' };

/** `@durable-streams/server`, with JSON streams. An event is its line and nothing more. */
export async function startPeerLog(): Promise<RivalLog> {
  const { url, pid, stop } = await startStoringScript(new URL('peer-server.js', import.meta.url));
  return {
    pid,
    createStream: () => createStream(`${url}/bench/${randomUUID()}`),
    stop,
  };
}

async function createStream(url: string): Promise<RivalStream> {
  await call('PUT', url, headers);
  return {
    async append(lines) {
      await call('POST', url, headers, JSON.stringify(lines.map((message) => ({ message }))));
    },

    async follow(onLine) {
      const response = await open('GET', `${url}?offset=now&live=sse`, {});
      const lines = createInterface(response).on('error', () => undefined);
      lines.on('line', (line) => {
        if (line.startsWith('data:[')) for (const { message } of JSON.parse(line.slice(5))) onLine(message);
      });
      await once(lines, 'line');
      return () => response.destroy();
    },

    replay: async () => JSON.parse(await call('GET', `${url}?offset=-1`, {})).length,
  };
}
