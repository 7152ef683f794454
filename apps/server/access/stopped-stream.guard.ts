import { Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { ReadModels } from '../storage/read-models.js';

const ROUTE_OF_ONE_STREAM = /^\/api\/v1\/(conversation|task|actor)s\/:id(\/|$)/;

/** The read models leave a stopped stream out, so without this its routes would say that there is no such thing. */
@Injectable()
export class StoppedStreamGuard implements CanActivate {
  constructor(private readonly readModels: ReadModels) {}

  canActivate(context: ExecutionContext): boolean {
    const { stopped } = this.readModels;
    if (stopped.isEmpty) return true;
    const { routeOptions, params } = context
      .switchToHttp()
      .getRequest<FastifyRequest<{ Params: { id: string } }>>();
    const category = ROUTE_OF_ONE_STREAM.exec(routeOptions.url ?? '')?.[1];
    if (category) stopped.requireRunning(`${category}-${params.id}`);
    return true;
  }
}
