import assert from 'node:assert/strict';
import { once } from 'node:events';
import { WebSocket } from 'ws';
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

/** A stream is an execution, reported with a `service` token as a real reporter's would be. */
export async function startDecklogLog(
  setting: Setting,
): Promise<RivalLog & AsyncDisposable & { list(): Promise<string> }> {
  const server = await startDecklog(setting);
  const reporter = JSON.stringify({ id: 'reporter', role: 'service' });
  const admin = { authorization: `Bearer ${server.adminToken}` };
  const { token } = JSON.parse(await call('POST', `${server.url}/api/v1/actors`, admin, reporter));
  return {
    pid: server.pid,
    createStream: () => createExecution(server.url, token),
    list: () => call('GET', `${server.url}/api/v1/executions?limit=10`, admin),
    stop: () => server.dispose(),
    [Symbol.asyncDispose]: () => server.dispose(),
  };
}

async function createExecution(url: string, token: string): Promise<RivalStream> {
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

    // Sequences have no gaps, so a reader can ask for a page before it has the one in front.
    async replay() {
      let [after, lines] = [0, 0];
      const readPages = async (): Promise<void> => {
        for (let more = true; more;) {
          const query = `id=${id}&after=${after}&limit=${MAX_REPORT_EVENTS}`;
          after += MAX_REPORT_EVENTS;
          const page: ExecutionHistory = JSON.parse(await call('GET', `${routes}/events?${query}`, headers));
          lines += page.events.filter(({ type }) => type === 'execution.log').length;
          more = page.more;
        }
      };
      await Promise.all(Array.from({ length: PAGES_IN_FLIGHT }, readPages));
      return lines;
    },
  };
}
