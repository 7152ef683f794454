import { createParamDecorator, Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Actor } from '../../../libs/contracts/index.js';
import type { Metadata } from '../../../libs/event-sourcing/index.js';
import { AudienceOf, type Audience } from '../http/route.js';
import { RequestRates } from '../limits/request-rates.js';
import { StorageQuota, StoresContent } from '../limits/storage-quota.js';
import { ReadModels } from '../storage/read-models.js';
import { Authenticator } from './authenticator.js';
import { OpenLoopback, OpenToLoopback } from './open-loopback.js';
import { Origins } from './origins.js';

/** Who made an HTTP request, and the metadata under which what it causes is stored. */
export interface Caller extends Actor {
  metadata: Metadata;
  /** The id of the token that it was made with, if the log has that token. */
  token: string | null;
}

type GuardedRequest = FastifyRequest & { caller?: Caller };

export const CalledBy = createParamDecorator(
  (_data: unknown, context: ExecutionContext) => context.switchToHttp().getRequest<GuardedRequest>().caller,
);

/** Lets in a token that the read models know, without waiting for the log. Its revocation may not be in them yet. */
export const EvenIfBehind = Reflector.createDecorator<true>();

/** Lets the answer out although the request has revoked the token that it was made with. */
export const MayRevokeItself = Reflector.createDecorator<true>();

@Injectable()
export class AccessGuard implements CanActivate {
  constructor(
    private readonly reflector: Reflector,
    private readonly authenticator: Authenticator,
    private readonly origins: Origins,
    private readonly loopback: OpenLoopback,
    private readonly rates: RequestRates,
    private readonly quota: StorageQuota,
    private readonly readModels: ReadModels,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const request = context.switchToHttp().getRequest<GuardedRequest>();
    const audience = this.reflector.get(AudienceOf, context.getHandler()) as Audience | undefined;
    if (audience === 'public') {
      this.origins.requireOwnOrigin(request.headers);
      return true;
    }
    const isOpen = this.reflector.get(OpenToLoopback, context.getHandler()) as true | undefined;
    const evenIfBehind = this.reflector.get(EvenIfBehind, context.getHandler()) as true | undefined;
    const { id, role, token } =
      (isOpen && (await this.loopback.admit(request.raw))) ??
      (await this.authenticator.authenticate(request.raw, audience ?? [], { evenIfBehind }));
    this.rates.count({ id, role });
    const storesContent = this.reflector.get(StoresContent, context.getHandler()) as true | undefined;
    if (storesContent) this.quota.requireRoom(id);
    this.readModels.horizon.requireUnexpired((request.query as { cursor?: unknown }).cursor);
    const mayRevokeItself = this.reflector.get(MayRevokeItself, context.getHandler()) as true | undefined;
    if (token !== null && !mayRevokeItself)
      this.authenticator.endWithToken(context.switchToHttp().getResponse<FastifyReply>().raw, token);
    request.caller = {
      id,
      role,
      token,
      metadata: { actor: id, causation: request.id, correlation: request.id },
    };
    return true;
  }
}
