import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import { isIP } from 'node:net';
import { pipeline, type Duplex, Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import {
  connectViaParentProxy,
  resolveParentProxy,
  selectParentProxyUrl,
  shouldBypassParentProxy,
  stripHopByHop,
  type ResolvedParentProxy,
} from '@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js';

/** Less than servers keep an idle connection, so that none is closed under a new request. */
const IDLE_MS = 4000;
/** More than any provider takes. */
const MAX_SIGNED_BYTES = 64 * 1024 * 1024;

export interface Service {
  url: URL;
  /** The path under which the sandbox finds it, on the port of its proxy. */
  path: string;
  secrets: string[];
  /** The headers to put in, given those that the request has. */
  logIn(headers: http.IncomingHttpHeaders): http.OutgoingHttpHeaders;
  /** Gives all the headers to send on, for a login that depends on the request or soon expires. */
  sign?: (request: {
    url: URL;
    method: string;
    headers: http.OutgoingHttpHeaders;
    body: Buffer;
  }) => Promise<http.OutgoingHttpHeaders>;
  /** Gives the body to send on, or throws why the request may not pass. */
  screen?(request: http.IncomingMessage): Promise<Readable>;
}

class Unsigned extends Error {}

/**
 * Keeps a service's login out of the sandbox. Programs there are given a plain address on loopback. The host takes
 * their requests, puts the login in, and sends them to that service and nowhere else.
 */
export class Relay {
  private readonly transport: typeof http | typeof https;
  private readonly agent: http.Agent;
  private readonly base: string;

  constructor(
    private readonly service: Service,
    parent: ResolvedParentProxy | undefined,
  ) {
    this.base = service.url.pathname.replace(/\/$/, '');
    this.transport = service.url.protocol === 'https:' ? https : http;
    this.agent = agentFor(service.url, parent);
  }

  /** Says whether the request, whose target is a path, was for this service. */
  serve(request: http.IncomingMessage, response: http.ServerResponse): boolean {
    const { pathname, search } = new URL(`http://sandbox${request.url}`);
    const { url, path } = this.service;
    const rest = below(path, pathname);
    if (rest === null) return false;
    this.passOn(request, response, (rest ? this.base + rest : url.pathname) + (url.search || search)).catch(
      (error: unknown) => {
        if (response.headersSent) return void response.destroy();
        const { message: cause, code } = error as NodeJS.ErrnoException;
        const message = `The request did not reach ${url.host}: ${cause || code}`;
        // A harness would try a 502 again and again.
        response.writeHead(error instanceof Unsigned ? 403 : 502, { 'content-type': 'application/json' });
        response.end(JSON.stringify({ type: 'error', error: { type: 'api_error', message } }));
      },
    );
    return true;
  }

  close(): void {
    this.agent.destroy();
  }

  private async passOn(
    request: http.IncomingMessage,
    response: http.ServerResponse,
    path: string,
  ): Promise<void> {
    const { service, agent } = this;
    let body = (await service.screen?.(request)) ?? request;
    const given = stripHopByHop(request.headers);
    // An answer that is not compressed can be searched for the login.
    let headers: http.OutgoingHttpHeaders = {
      ...given,
      host: service.url.host,
      'accept-encoding': 'identity',
      ...service.logIn(given),
    };
    const { method = 'GET' } = request;
    if (service.sign) {
      const { 'content-length': length = 0, 'transfer-encoding': isChunked } = request.headers;
      if (isChunked ?? Number(length) > MAX_SIGNED_BYTES)
        throw new Unsigned('its length is too great, or not given.');
      const bytes = await buffer(body);
      headers = await service
        .sign({ url: new URL(service.url.origin + path), method, headers, body: bytes })
        .catch((error: unknown) => {
          throw new Unsigned((error as Error).message);
        });
      body = Readable.from([bytes]);
    }
    const onward = this.transport.request(service.url, { method, path, headers, agent });
    response.on('close', () => onward.destroy());
    // An error that comes later also ends the answer.
    body.pipe(onward.on('error', () => undefined));
    const [answer] = (await once(onward, 'response')) as [http.IncomingMessage];
    await this.passBack(answer, response);
  }

  private async passBack(answer: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    const { url, path, secrets } = this.service;
    const { statusCode = 502 } = answer;
    const headers = stripHopByHop(answer.headers);
    const moved = headers.location && new URL(headers.location, url);
    const rest = moved && moved.origin === url.origin ? below(this.base, moved.pathname) : null;
    if (rest !== null) headers.location = path + rest;
    if (statusCode < 400) {
      response.writeHead(statusCode, headers).flushHeaders();
      return void pipeline(answer, response, () => undefined);
    }
    // Some services quote a login when they refuse it.
    const body = secrets.reduce((shown, secret) => shown.replaceAll(secret, '[masked]'), await text(answer));
    response.writeHead(statusCode, { ...headers, 'content-length': Buffer.byteLength(body) }).end(body);
  }
}

function below(base: string, path: string): string | null {
  return `${path}/`.startsWith(`${base}/`) ? path.slice(base.length) : null;
}

export function parentProxyOf(env: NodeJS.ProcessEnv): ResolvedParentProxy | undefined {
  const either = (name: string): string => env[name] ?? env[name.toLowerCase()] ?? '';
  const [http, https, noProxy] = ['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY'].map(either);
  return resolveParentProxy({ http, https, noProxy });
}

/** Connects to the URL's host, through the host's own proxy if it has one. */
export function agentFor(
  { protocol, hostname, port }: URL,
  parent: ResolvedParentProxy | undefined,
): http.Agent {
  const isHttps = protocol === 'https:';
  const agent = new (isHttps ? https : http).Agent({ keepAlive: true, timeout: IDLE_MS });
  const proxy =
    parent && !shouldBypassParentProxy(parent, hostname) && selectParentProxyUrl(parent, { isHttps });
  if (!proxy) return agent;
  const named = { host: hostname, ...(!isIP(hostname) && { servername: hostname }) };
  const createConnection = (_: unknown, done: (error: unknown, socket?: Duplex) => void): void =>
    void connectViaParentProxy(proxy, hostname, Number(port) || (isHttps ? 443 : 80)).then(
      (socket) => done(null, isHttps ? connect({ socket, ...named }) : socket),
      done,
    );
  return Object.assign(agent, { createConnection });
}
