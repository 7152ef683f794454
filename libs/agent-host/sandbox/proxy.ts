import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { isIP, type AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { isLoopbackName } from '@anthropic-ai/sandbox-runtime/dist/sandbox/address.js';
import {
  matchesDomainPatternWithPort,
  splitDomainPatternPort,
} from '@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js';
import {
  canonicalizeHost,
  formatAuthority,
  isValidHost,
} from '@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js';
import { createResolvedAddressGuard } from '@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js';
import { parentProxyOf, Relay, type Service } from './relay.js';

export interface Destination {
  host: string;
  port: number;
}

export interface Connection extends Destination {
  /** The entry of `hosts` that admits it. */
  listedAs: string | undefined;
  socket: Duplex;
}

export interface NetworkAccess {
  /** Such as `example.com`, `*.example.com`, `localhost:5432` or `*`. */
  hosts: string[];
  /** Those whose logins the host puts in. */
  services?: Service[];
  /** From `chooseProxyPort`, if it had to be known sooner. */
  port?: number;
  /** Has the last word on each connection, which waits for it. Without it, those that are listed pass. */
  admit?: (connection: Connection) => boolean | Promise<boolean>;
}

const hasOwnLoopback = process.platform === 'linux';
/** No server is likely to want this one. */
const USUAL_PORT = 31281;
const MAX_REFUSALS = 20;
/** Each takes descriptors of the host's. */
const MAX_CONNECTIONS = 1000;

export function nameOf({ host, port }: Destination): string {
  return formatAuthority(host, port, 0);
}

/** The port on which a sandbox is to find its proxy. */
export async function chooseProxyPort(): Promise<number> {
  if (hasOwnLoopback) return USUAL_PORT;
  const trial = createServer().listen(0, '127.0.0.1');
  await once(trial, 'listening');
  const { port } = trial.address() as AddressInfo;
  await once(trial.close(), 'close');
  return port;
}

/** One sandbox's only way out. The library's manager has one list for a whole process, so this uses its parts. */
export class Proxy {
  /** Since it was last emptied. */
  readonly refused = new Set<string>();
  /** Where every program of the machine could reach the port. */
  readonly token = hasOwnLoopback ? undefined : randomBytes(16).toString('hex');
  private readonly server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 });
  private readonly sockets = new Set<Duplex>();
  private readonly guard;
  private readonly parentProxy;
  private readonly relays: Relay[];
  private library: Promise<Server> | undefined;

  constructor(
    private readonly network: NetworkAccess,
    readonly port: number,
    env: NodeJS.ProcessEnv,
  ) {
    const { hosts, services = [] } = network;
    this.parentProxy = parentProxyOf(env);
    this.relays = services.map((service) => new Relay(service, this.parentProxy));
    this.guard = createResolvedAddressGuard({ allowedDomains: hosts });

    this.server.maxConnections = MAX_CONNECTIONS;
    this.server.on('connection', (socket) => {
      this.sockets.add(socket.on('error', () => undefined).on('close', () => this.sockets.delete(socket)));
    });
    this.server.on('connect', (...event) => this.passOn('connect', event));
    this.server.on('request', (request, response) => {
      if (!request.url?.startsWith('/')) this.passOn('request', [request, response]);
      else if (!this.relays.some((relay) => relay.serve(request, response))) response.writeHead(404).end();
    });
  }

  /** What makes programs use it. Their own servers, on loopback, they reach directly. */
  get env(): Record<string, string> {
    const url = `http://127.0.0.1:${this.port}`;
    const variables = { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: 'localhost,127.0.0.1,::1,0.0.0.0' };
    const java = ['http', 'https'].map(
      (kind) => `-D${kind}.proxyHost=127.0.0.1 -D${kind}.proxyPort=${this.port}`,
    );
    return {
      ...variables,
      ...Object.fromEntries(Object.entries(variables).map(([name, value]) => [name.toLowerCase(), value])),
      JAVA_TOOL_OPTIONS: java.join(' '),
    };
  }

  /** The listed ports of the host's loopback, which programs reach with no proxy, as they would outside. */
  get forwarded(): Destination[] {
    const local = this.network.hosts.map(splitDomainPatternPort).flatMap(({ hostPattern: host, port = 0 }) =>
      // A sandbox may not listen on a lower port.
      ['localhost', '127.0.0.1'].includes(host) && port >= 1024 ? [[port, { host, port }] as const] : [],
    );
    return [...new Map(local).values()];
  }

  async listen(socket: string): Promise<void> {
    this.server.listen(hasOwnLoopback ? { path: socket } : { port: this.port, host: '127.0.0.1' }).unref();
    await once(this.server, 'listening');
  }

  close(): void {
    this.server.close();
    for (const socket of this.sockets) socket.destroy();
    for (const relay of this.relays) relay.close();
  }

  /** Most runs reach only their model, and are spared the time that loading the library's proxy takes. */
  private passOn(event: string, args: unknown[]): void {
    this.library ??= import('@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js').then((library) =>
      library.createHttpProxyServer({
        filter: (port, host, socket) => this.admit(host, port, socket),
        // A name that leads to this machine, or to a cloud's metadata, is refused even if it was admitted.
        lookupFor: (port) => this.guard.lookupFor(port),
        parentProxy: this.parentProxy,
        proxyAuthToken: this.token,
      }),
    );
    void this.library.then((proxy) => proxy.emit(event, ...args));
  }

  private async admit(given: string, port: number, socket: Duplex): Promise<boolean> {
    const host = isValidHost(given) && canonicalizeHost(given);
    if (!host) return false;
    // The guard judges only where a name leads, so an address is put to it as if one had led there.
    const isLocal = isLoopbackName(host) || (isIP(host) !== 0 && !this.guard.permits('name', host, port));
    const listedAs = this.network.hosts.find(
      (pattern) => matchesDomainPatternWithPort(host, port, pattern) && !(isLocal && pattern.startsWith('*')),
    );
    const connection = { host, port, listedAs, socket };
    const isAdmitted = (await this.network.admit?.(connection)) ?? listedAs !== undefined;
    if (!isAdmitted && this.refused.size < MAX_REFUSALS) this.refused.add(nameOf(connection));
    return isAdmitted;
  }
}
