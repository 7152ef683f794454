import type { IncomingHttpHeaders, Server } from 'node:http';
import { isIP, isIPv6, type AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import { Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { DecklogError } from '../contracts/index.js';
import { Settings } from '../settings/index.js';

const REMEDY = 'If this is how people reach Decklog, set DECKLOG_PUBLIC_URL to that address.';

/** Knows the server's own addresses, and keeps other sites' pages from acting through a visitor's browser. */
@Injectable()
export class Origins {
  private readonly publicUrl: URL | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly http: HttpAdapterHost,
  ) {
    this.publicUrl = settings.publicUrl === undefined ? undefined : new URL(settings.publicUrl);
  }

  listeningUrl(host = this.settings.host): string {
    const { port } = this.server.address() as AddressInfo;
    return `http://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  }

  /** The addresses are known only from then on. */
  onceListening(begin: () => void): void {
    if (this.server.listening) begin();
    else this.server.once('listening', begin);
  }

  /** How a program on this machine reaches the server. */
  localUrl(): string {
    return this.listeningUrl(this.listensEverywhere ? '127.0.0.1' : undefined);
  }

  /** How the other servers on the same log reach this one. */
  peerUrl(): string {
    return this.settings.peerUrl ?? this.listeningUrl(this.listensEverywhere ? hostname() : undefined);
  }

  /** What links start with. */
  browserUrl(): string {
    return this.publicUrl?.origin ?? this.localUrl();
  }

  /** What a link for another machine starts with. With no public address, the caller's is the best that is known. */
  sharedUrl(headers: IncomingHttpHeaders): string {
    return this.publicUrl?.origin ?? this.ownAddressIn(headers)?.origin ?? this.localUrl();
  }

  requireOwnOrigin(headers: IncomingHttpHeaders): void {
    const { origin, host = '' } = headers;
    if (origin === undefined || origin === this.publicUrl?.origin) return;
    if (origin !== `http://${host}`)
      throw new DecklogError('forbidden', 'Requests from other origins are refused.', REMEDY);
    this.requireOwnHost(headers);
  }

  requireOwnHost(headers: IncomingHttpHeaders): void {
    if (this.ownAddressIn(headers)) return;
    throw new DecklogError('forbidden', 'Decklog does not know itself by this host name.', REMEDY);
  }

  /** A name that anyone else controls could be pointed at this machine, which is how DNS rebinding works. */
  private ownAddressIn({ host = '' }: IncomingHttpHeaders): URL | null {
    const address = URL.parse(`http://${host}`);
    const name = address?.hostname ?? '';
    const isLocal =
      name === 'localhost' || name.endsWith('.localhost') || isIP(name.replace(/^\[|\]$/g, '')) !== 0;
    return isLocal || name === this.publicUrl?.hostname || name === this.settings.host ? address : null;
  }

  private get server(): Server {
    return this.http.httpAdapter.getHttpServer() as Server;
  }

  private get listensEverywhere(): boolean {
    return ['0.0.0.0', '::'].includes(this.settings.host);
  }
}
