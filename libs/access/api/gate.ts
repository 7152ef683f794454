import type { IncomingMessage } from 'node:http';
import { BlockList } from 'node:net';
import { Injectable } from '@nestjs/common';
import { parseCookie } from 'cookie';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Origins, type Caller } from '../../api/index.js';
import { DecklogError, VIA_HEADER } from '../../contracts/index.js';
import type { Route } from '../../contracts/routes/route.js';
import { CursorHorizon, Projector } from '../../event-sourcing/index.js';
import { Freshness } from '../../servers/index.js';
import { Settings } from '../../settings/index.js';
import { OF_OWN_TASKS, type Reach } from '../domain/scopes.js';
import { RequestRates, StorageQuota } from '../limits.js';
import { Authenticator, SESSION_COOKIE, type Identity } from './authenticator.js';

/** As a service, it sees only what it reported. No actor's id has a colon, so it holds no grant. */
const LOOPBACK_CALLER: Identity = { id: 'decklog:loopback', role: 'service', token: null, via: 'bearer' };
const PROXY_HEADER = /^(forwarded|via|x-forwarded-.*|x-real-ip)$/;

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

@Injectable()
export class OpenLoopback {
  constructor(
    private readonly settings: Settings,
    private readonly origins: Origins,
    private readonly freshness: Freshness,
  ) {}

  /** Gives nothing for a caller that must, or means to, show a token. */
  async admit({ headers, socket }: IncomingMessage): Promise<Identity | undefined> {
    const hasToken =
      headers.authorization !== undefined || SESSION_COOKIE in parseCookie(headers.cookie ?? '');
    if (!this.settings.openLoopbackExecutions || hasToken) return undefined;
    if (!LOOPBACK.check(socket.remoteAddress ?? '', socket.remoteFamily === 'IPv6' ? 'ipv6' : 'ipv4'))
      return undefined;
    if (Object.keys(headers).some((name) => PROXY_HEADER.test(name)))
      throw new DecklogError(
        'unauthenticated',
        'A request through a proxy needs a token.',
        'Send "Authorization: Bearer TOKEN".',
      );
    this.origins.requireOwnOrigin(headers);
    this.origins.requireOwnHost(headers);
    await this.freshness.catchUp();
    return LOOPBACK_CALLER;
  }
}

const ROUTE_OF_ONE_STREAM = /^\/api\/v1\/(conversation|task|actor)s\/:id(\/|$)/;

/** Decides whether an HTTP request may go on to its handler. */
@Injectable()
export class Gate {
  /** The token that a task, or the task of a conversation, was submitted with. The tasks' library sets it. */
  tokenOfTask?: (id: string) => string | undefined;

  constructor(
    private readonly authenticator: Authenticator,
    private readonly origins: Origins,
    private readonly loopback: OpenLoopback,
    private readonly rates: RequestRates,
    private readonly quota: StorageQuota,
    private readonly horizon: CursorHorizon,
    private readonly projector: Projector,
  ) {}

  async admit(
    route: Route & { name: Reach },
    request: FastifyRequest,
    reply: FastifyReply,
  ): Promise<Caller | undefined> {
    if (route.roles === 'public') {
      this.origins.requireOwnOrigin(request.headers);
      return undefined;
    }
    const identity =
      (route.openToLoopback && (await this.loopback.admit(request.raw))) ??
      (await this.authenticator.authenticate(request.raw, route.roles, route));
    const { id, role, token, scope } = identity;
    this.rates.count(identity);
    if (scope === 'tasks' && OF_OWN_TASKS.includes(route.name))
      if (this.tokenOfTask?.((request.params as { id: string }).id) !== token)
        throw new DecklogError('forbidden', 'This token can do that only for a task that it submitted.');
    if (route.storesContent) this.quota.requireRoom(id);
    this.horizon.requireUnexpired((request.query as { cursor?: unknown }).cursor);
    if (!route.mayRevokeItself && !reply.raw.destroyed)
      this.authenticator.watch(reply.raw, identity, () => reply.raw.destroy());
    this.requireRunningStream(request);
    const causation = request.headers[VIA_HEADER] === 'mcp' ? `mcp:${request.id}` : request.id;
    return { id, role, token, scope, metadata: { actor: id, causation, correlation: request.id } };
  }

  /** The read models leave a stopped stream out, so without this its routes would say that there is no such thing. */
  private requireRunningStream({ routeOptions, params }: FastifyRequest): void {
    const { stopped } = this.projector;
    const category = stopped.isEmpty ? undefined : ROUTE_OF_ONE_STREAM.exec(routeOptions.url ?? '')?.[1];
    if (category) stopped.requireRunning(`${category}-${(params as { id: string }).id}`);
  }
}
