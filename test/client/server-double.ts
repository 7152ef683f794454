import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { WebSocketServer, type WebSocket } from 'ws';
import type { ClientRequest } from '../../libs/contracts/index.js';
import { until } from '../support/until.js';
import { binding, page, receipt } from './records.js';

/** Speaks only when a test tells it to, so that each test decides the order of frames and cuts. */
export class ServerDouble {
  url = '';
  token = 'token';
  sockets: WebSocket[] = [];
  route: RequestListener = (_request, response) => response.end('{}');
  readonly unread: { event: string; data: unknown }[] = [];

  private readonly http = createServer((request, response) => {
    if (request.headers.authorization === `Bearer ${this.token}`) return this.route(request, response);
    response
      .writeHead(401)
      .end(JSON.stringify({ error: { code: 'unauthenticated', message: 'Bad token.' } }));
  });

  async start(): Promise<this> {
    new WebSocketServer({
      server: this.http,
      path: '/ws',
      verifyClient: ({ req }, done) => done(req.headers.authorization === `Bearer ${this.token}`, 401),
    }).on('connection', (socket) => {
      this.sockets.push(socket);
      socket.on('message', (text) => this.unread.push(JSON.parse(String(text))));
    });
    await once(this.http.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.http.address() as AddressInfo).port}`;
    return this;
  }

  async next<Data>(event: string): Promise<Data> {
    const frame = await until(() => this.unread.find((one) => one.event === event), `a frame "${event}"`);
    this.unread.splice(this.unread.indexOf(frame), 1);
    return frame.data as Data;
  }

  send(event: string, ...data: unknown[]): void {
    for (const one of data) this.sockets.at(-1)?.send(JSON.stringify({ event, data: one }));
  }

  /** Answers the next `attach`, and gives what it asked for. */
  async admit(records: unknown[] = [], connection = 'mine'): Promise<object> {
    const attach = await this.next<{ after?: number }>('attach');
    this.send('record', ...(attach.after === undefined ? [binding(), page()] : []), ...records);
    this.send('attached', { conversation: 'c', connection });
    return attach;
  }

  /** Answers the next request, and gives it. */
  async answer(records: unknown[] = [], outcome: object = {}): Promise<ClientRequest> {
    const request = await this.next<ClientRequest>('request');
    this.reply(request, records, outcome);
    return request;
  }

  reply({ id }: ClientRequest, records: unknown[] = [], outcome: object = {}): void {
    this.send('reply', { clientRequest: id, receipt: receipt({ request: `of-${id}`, ...outcome }), records });
  }

  cut(): void {
    for (const socket of this.sockets) socket.terminate();
  }

  async stop(): Promise<void> {
    this.cut();
    this.http.closeAllConnections();
    await new Promise((resolve) => this.http.close(resolve));
  }
}
