import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { isIP } from 'node:net';
import { pipeline, type Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import {
  connectViaParentProxy,
  selectParentProxyUrl,
  shouldBypassParentProxy,
  stripHopByHop,
  type ResolvedParentProxy,
} from '@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js';
import { DecklogError } from '../../contracts/index.js';
import * as http from 'node:http';
import * as https from 'node:https';

/** A key goes into no other header, since a provider may quote one that it does not understand. */
const KEY_HEADERS = ['authorization', 'x-api-key', 'api-key', 'x-goog-api-key', 'cf-aig-authorization'];
/** Less than servers keep an idle connection, so that none is closed under a new request. */
const IDLE_MS = 4000;

/**
 * Keeps the model's key out of the sandbox. The harness is given a stand-in and a plain address on loopback. The
 * host takes its requests there, puts the key in, and sends them to the provider and nowhere else.
 */
export class ModelRelay {
  /** By the names of the variables that held the keys. */
  readonly standIns: Record<string, string> = {};
  private readonly keys = new Map<string, string>();
  private readonly provider: URL;
  private readonly transport: typeof http | typeof https;
  private readonly agent: http.Agent;

  constructor(
    url: string,
    keys: Record<string, string>,
    /** Where the sandbox finds its proxy. */
    readonly port: number,
  ) {
    if (!/^https?:/.test(url) || !URL.canParse(url))
      throw new DecklogError(
        'invalid_input',
        "The model's address is not an http or https URL.",
        'Correct its variable.',
      );
    this.provider = new URL(url);
    this.transport = this.provider.protocol === 'https:' ? https : http;
    this.agent = new this.transport.Agent({ keepAlive: true, timeout: IDLE_MS });
    for (const [name, key] of Object.entries(keys)) {
      // A harness tells a subscription's token from a key by this mark.
      const standIn = `${/sk-ant-[a-z]+/.exec(key)?.[0] ?? 'key'}-stand-in-${randomBytes(12).toString('hex')}`;
      this.standIns[name] = standIn;
      this.keys.set(standIn, key.trim());
    }
  }

  /** It holds the provider's name, by which pi knows each provider's ways. */
  get url(): string {
    const { host, pathname } = this.provider;
    return `http://127.0.0.1:${this.port}/${host}${pathname.replace(/\/$/, '')}`;
  }

  /** For a host that reaches the network through a proxy itself. */
  goThrough(parent: ResolvedParentProxy): void {
    const { hostname, port } = this.provider;
    const isHttps = this.transport === https;
    const proxy = selectParentProxyUrl(parent, { isHttps });
    if (!proxy || shouldBypassParentProxy(parent, hostname)) return;
    const named = { host: hostname, ...(!isIP(hostname) && { servername: hostname }) };
    const createConnection = (_: unknown, done: (error: unknown, socket?: Duplex) => void): void =>
      void connectViaParentProxy(proxy, hostname, Number(port) || (isHttps ? 443 : 80)).then(
        (socket) => done(null, isHttps ? connect({ socket, ...named }) : socket),
        done,
      );
    Object.assign(this.agent, { createConnection });
  }

  serve(request: http.IncomingMessage, response: http.ServerResponse): void {
    this.passOn(request, response).catch((error: unknown) => {
      if (response.headersSent) return void response.destroy();
      const { message: cause, code } = error as NodeJS.ErrnoException;
      const message = `The model at ${this.provider.host} cannot be reached: ${cause || code}`;
      response.writeHead(502, { 'content-type': 'application/json' });
      response.end(JSON.stringify({ type: 'error', error: { type: 'api_error', message } }));
    });
  }

  close(): void {
    this.agent.destroy();
  }

  private async passOn(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    const { href, pathname, search } = new URL(`http://127.0.0.1:${this.port}${request.url}`);
    if (!href.startsWith(`${this.url}/`)) return void response.writeHead(404).end();
    const { host } = this.provider;
    // An answer that is not compressed can be searched for the key.
    const headers = { ...stripHopByHop(request.headers), host, 'accept-encoding': 'identity' };
    for (const [name, value] of Object.entries(headers)) {
      if (KEY_HEADERS.includes(name))
        Object.assign(headers, {
          [name]: String(value).replace(/\S+$/, (word) => this.keys.get(word) ?? word),
        });
    }
    const path = pathname.slice(host.length + 1) + search;
    const onward = this.transport.request(this.provider, {
      method: request.method,
      path,
      headers,
      agent: this.agent,
    });
    response.on('close', () => onward.destroy());
    // An error that comes later also ends the answer.
    request.pipe(onward.on('error', () => undefined));
    const [answer] = (await once(onward, 'response')) as [http.IncomingMessage];
    await this.passBack(answer, response);
  }

  private async passBack(answer: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    const { statusCode = 502 } = answer;
    const headers = stripHopByHop(answer.headers);
    if (statusCode < 400) {
      response.writeHead(statusCode, headers).flushHeaders();
      return void pipeline(answer, response, () => undefined);
    }
    // Some providers quote the key when they refuse it.
    const body = [...this.keys.values()].reduce(
      (rest, key) => rest.replaceAll(key, '[masked]'),
      await text(answer),
    );
    response.writeHead(statusCode, { ...headers, 'content-length': Buffer.byteLength(body) }).end(body);
  }
}
