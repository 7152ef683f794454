import assert from 'node:assert/strict';
import { once } from 'node:events';
import { WebSocket } from 'ws';
import { plainFetch } from '../../apps/cli/plain-fetch.js';
import { HttpApi } from '../../libs/client/http/http-api.js';
import {
  MAX_REPORT_EVENTS,
  MAX_SILENCE_SECONDS,
  SILENCE_HEADER,
  type ExecutionHistory,
} from '../../libs/contracts/index.js';
import { call } from '../support/http.js';
import { startDecklog, type Setting } from '../support/setting.js';
import { Reports } from './reports.js';
import type { RivalLog, RivalStream } from './rival-log.js';

const PAGES_IN_FLIGHT = 3;

interface DecklogStream extends RivalStream {
  /** A replay in the protocol's pages. `from` is another server that has the same ones. */
  page(from?: string): Promise<number>;
  /** Reads the lines as text, and counts them. */
  download(): Promise<number>;
}

export interface DecklogLog extends RivalLog, AsyncDisposable {
  url: string;
  /** The reporter's. */
  client: HttpApi;
  createStream(): Promise<DecklogStream>;
  list(): Promise<string>;
}

/** A stream is an execution, reported with a `service` token as a real reporter's would be. */
export async function startDecklogLog(setting: Setting): Promise<DecklogLog> {
  const server = await startDecklog(setting);
  const reporter = JSON.stringify({ id: 'reporter', role: 'service' });
  const admin = { authorization: `Bearer ${server.adminToken}` };
  const { token } = JSON.parse(await call('POST', `${server.url}/api/v1/actors`, admin, reporter));
  const client = new HttpApi({ url: server.url, token, fetch: plainFetch });
  return {
    pid: server.pid,
    url: server.url,
    client,
    createStream: () => createExecution(server.url, token, client),
    list: () => call('GET', `${server.url}/api/v1/executions?limit=10`, admin),
    stop: () => server.dispose(),
    [Symbol.asyncDispose]: () => server.dispose(),
  };
}

async function createExecution(url: string, token: string, client: HttpApi): Promise<DecklogStream> {
  const reports = new Reports();
  const { id } = reports;
  const routes = `${url}/api/v1/executions`;
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };

  async function report(body: string, terms = {}): Promise<void> {
    const { through } = JSON.parse(await call('POST', `${routes}/report`, { ...headers, ...terms }, body));
    assert.equal(through, reports.sequence);
  }

  await report(reports.of([{ type: 'execution.started' }]), { [SILENCE_HEADER]: MAX_SILENCE_SECONDS });
  return {
    append: (lines) => report(reports.ofLines(lines)),

    async follow(onLine) {
      const socket = new WebSocket(`${url}/events?execution=${id}&after=${reports.sequence}`, { headers });
      socket.on('message', (bytes) => {
        const { type, data } = JSON.parse(bytes.toString());
        if (type === 'execution.log') onLine(data.message);
      });
      await once(socket, 'message');
      return () => socket.close();
    },

    // As `decklog executions logs` reads it.
    async replay() {
      let lines = 0;
      for await (const events of client.readExecution(id))
        lines += events.filter(({ type }) => type === 'execution.log').length;
      return lines;
    },

    download: async () => (await call('GET', `${routes}/log?id=${id}`, headers)).split('\n').length - 1,

    // Sequences have no gaps, so a reader can ask for a page before it has the one in front.
    async page(from = url) {
      let [after, lines] = [0, 0];
      const readPages = async (): Promise<void> => {
        for (let more = true; more;) {
          const query = `id=${id}&after=${after}&limit=${MAX_REPORT_EVENTS}`;
          after += MAX_REPORT_EVENTS;
          const page: ExecutionHistory = JSON.parse(
            await call('GET', `${from}/api/v1/executions/events?${query}`, headers),
          );
          lines += page.events.filter(({ type }) => type === 'execution.log').length;
          more = page.more;
        }
      };
      await Promise.all(Array.from({ length: PAGES_IN_FLIGHT }, readPages));
      return lines;
    },
  };
}
