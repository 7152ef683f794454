import { DiscoveryService } from '@nestjs/core';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Actor } from '../contracts/index.js';
import type { AnswerOf, BodyOf, ParamsOf, QueryOf, RouteName } from '../contracts/routes/index.js';
import type { Metadata } from '../event-sourcing/index.js';

/** Who made an HTTP request, and the metadata under which what it causes is stored. */
export interface Caller extends Actor {
  metadata: Metadata;
  /** The id of the token that it was made with, if the log has that token. */
  token: string | null;
}

/** A request that has been let in and checked, with its path's parameters by name. A public route has no caller. */
export type Call<Name extends RouteName> = ParamsOf<Name> & {
  caller: Caller;
  query: QueryOf<Name>;
  body: BodyOf<Name>;
  request: FastifyRequest;
  reply: FastifyReply;
};

/** A handler gives the answer, or the reply once it has sent that itself. */
export type Handlers = {
  [Name in RouteName]?: (call: Call<Name>) => AnswerOf<Name> | Promise<AnswerOf<Name>> | FastifyReply;
};

/** Marks a provider whose `handlers` serve entries of the table of routes. */
export const Routes = DiscoveryService.createDecorator<void>();
