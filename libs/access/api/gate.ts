import { Injectable } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Origins, type Caller } from '../../api/index.js';
import type { Route } from '../../contracts/routes/route.js';
import { CursorHorizon, Projector } from '../../event-sourcing/index.js';
import { StorageQuota } from '../limits/quotas.js';
import { RequestRates } from '../limits/rates.js';
import { Authenticator } from './authenticator.js';
import { OpenLoopback } from './open-loopback.js';

const ROUTE_OF_ONE_STREAM = /^\/api\/v1\/(conversation|task|actor)s\/:id(\/|$)/;

/** Decides whether an HTTP request may go on to its handler. */
@Injectable()
export class Gate {
  constructor(
    private readonly authenticator: Authenticator,
    private readonly origins: Origins,
    private readonly loopback: OpenLoopback,
    private readonly rates: RequestRates,
    private readonly quota: StorageQuota,
    private readonly horizon: CursorHorizon,
    private readonly projector: Projector,
  ) {}

  async admit(route: Route, request: FastifyRequest, reply: FastifyReply): Promise<Caller | undefined> {
    if (route.roles === 'public') return void this.origins.requireOwnOrigin(request.headers);
    const { id, role, token } =
      (route.openToLoopback && (await this.loopback.admit(request.raw))) ??
      (await this.authenticator.authenticate(request.raw, route.roles, route));
    this.rates.count({ id, role });
    if (route.storesContent) this.quota.requireRoom(id);
    this.horizon.requireUnexpired((request.query as { cursor?: unknown }).cursor);
    if (token !== null && !route.mayRevokeItself) this.authenticator.endWithToken(reply.raw, token);
    this.requireRunningStream(request);
    return { id, role, token, metadata: { actor: id, causation: request.id, correlation: request.id } };
  }

  /** The read models leave a stopped stream out, so without this its routes would say that there is no such thing. */
  private requireRunningStream({ routeOptions, params }: FastifyRequest): void {
    const { stopped } = this.projector;
    const category = stopped.isEmpty ? undefined : ROUTE_OF_ONE_STREAM.exec(routeOptions.url ?? '')?.[1];
    if (category) stopped.requireRunning(`${category}-${(params as { id: string }).id}`);
  }
}
