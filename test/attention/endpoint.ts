import { createHmac, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { until } from '../support/until.js';

const KEY = randomBytes(32);
export const SECRET = `whsec_${KEY.toString('base64')}`;

export interface Delivery {
  path: string;
  id: string;
  isSigned: boolean;
  status: number;
  message: { type: string; timestamp: string; data: Record<string, unknown> };
}

/** Receives webhooks on loopback. It checks signatures by the specification, without the sender's library. */
export class Endpoint {
  readonly deliveries: Delivery[] = [];
  /** What each path answers with. The default is 204. */
  readonly statuses: Record<string, number> = {};
  url = '';

  constructor() {
    const server = createServer(async (request, response) => {
      const { url: path, headers } = request;
      const body = await text(request);
      const [id, time] = [String(headers['webhook-id']), Number(headers['webhook-timestamp'])];
      const signature = createHmac('sha256', KEY).update(`${id}.${time}.${body}`).digest('base64');
      const isFresh = Math.abs(Date.now() / 1000 - time) < 300;
      const isSigned = isFresh && headers['webhook-signature'] === `v1,${signature}`;
      const status = this.statuses[path] ?? 204;
      this.deliveries.push({ path, id, isSigned, status, message: JSON.parse(body || 'null') });
      response.writeHead(status, { location: '/moved' }).end();
    });
    beforeAll(async () => {
      await once(server.listen(0, '127.0.0.1'), 'listening');
      this.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    });
    afterAll(() => void server.close().closeAllConnections());
  }

  at(path: string, status = 204): Delivery[] {
    return this.deliveries.filter((one) => one.path === path && one.status === status);
  }

  async received(path: string, count: number, status = 204): Promise<Delivery[]> {
    await until(() => this.at(path, status).length >= count, `${count} of ${status} at ${path}`);
    return this.at(path, status);
  }
}
