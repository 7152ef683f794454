import { createHash } from 'node:crypto';
import { Catch, Injectable, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import { DiscoveryService } from '@nestjs/core';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { FailedSignIns, Gate } from '../../../libs/access/index.js';
import { errorDetail, parseBody, Routes, type Handlers } from '../../../libs/api/index.js';
import { ERROR_STATUS, type ErrorDetail } from '../../../libs/contracts/index.js';
import { eachRoute } from '../../../libs/contracts/routes/index.js';
import type { Route } from '../../../libs/contracts/routes/route.js';
import { requireValid, requireValidQuery } from '../../../libs/contracts/validation.js';
import { Logger } from '../../../libs/event-sourcing/index.js';

/** Serves the table of routes: it lets a caller in, checks the request against its entry, and calls its handler. */
@Injectable()
@Catch()
export class Router implements ExceptionFilter {
  constructor(
    private readonly discovery: DiscoveryService,
    private readonly gate: Gate,
    private readonly failedSignIns: FailedSignIns,
    private readonly log: Logger,
  ) {}

  serve(fastify: FastifyInstance): void {
    const providers = this.discovery.getProviders({ metadataKey: Routes.KEY });
    const handlers = Object.assign(
      {},
      ...providers.map(({ instance }) => (instance as { handlers: Handlers }).handlers),
    ) as Handlers;
    for (const route of eachRoute()) {
      const handle = handlers[route.name] as ((call: object) => unknown) | undefined;
      if (!handle) throw new Error(`The route ${route.name} has no handler.`);
      fastify.route({
        method: route.method === 'ALL' ? fastify.supportedMethods : route.method,
        url: route.path,
        errorHandler: (error, _request, reply) => this.refuse(error, reply),
        handler: async (request, reply) => {
          const caller = await this.gate.admit(route, request, reply);
          const answer = await handle({ caller, request, reply, ...checkedInput(route, request) });
          if (reply.sent) return reply;
          if (route.produces) reply.type(route.produces);
          return answer === null ? reply.status(204).send() : answer;
        },
      });
    }
  }

  /** NestJS calls it for a request that no route took. */
  catch(exception: unknown, host: ArgumentsHost): void {
    this.refuse(exception, host.switchToHttp().getResponse());
  }

  private refuse(exception: unknown, reply: FastifyReply): void {
    const { id, raw } = reply.request;
    const error = errorDetail(this.failedSignIns.answerTo(exception, raw), id, this.log);
    if (error.code === 'unauthenticated') reply.header('www-authenticate', 'Bearer');
    if (error.code === 'rate_limited' || ERROR_STATUS[error.code] === ERROR_STATUS.unavailable)
      reply.header('retry-after', '1');
    sendError(reply, error);
  }
}

/** It comes after the gate, so that nothing is parsed for a caller who is refused. */
function checkedInput(route: Route, request: FastifyRequest): object {
  const params = request.params as Record<string, string>;
  const body = parseBody(request.body as Buffer | undefined);
  for (const [name, schema] of Object.entries(route.params ?? {})) requireValid(schema, params[name], name);
  if (route.body && !route.parsesBody) requireValid(route.body, body, route.bodyName ?? 'body');
  return { body, query: route.query && requireValidQuery(route.query, request.query as object), ...params };
}

const STYLE = `:root { color-scheme: light dark; background: Canvas; font: 1rem/1.5 system-ui, sans-serif; text-align: center }
  main { max-width: 28rem; margin: 18vh auto; padding: 1rem; overflow-wrap: anywhere }
  h1 { font-size: 1.5rem } a { color: light-dark(#0f6b6b, #6cc9c3) }`;
const POLICY = `default-src 'none'; style-src 'sha256-${createHash('sha256').update(STYLE).digest('base64')}'; frame-ancestors 'none'`;

/** A program gets JSON, and so does anyone under /api. A person who follows a link gets a page. */
export function sendError(reply: FastifyReply, error: ErrorDetail): void {
  const { url, headers } = reply.request;
  reply.status(ERROR_STATUS[error.code]);
  if (url.startsWith('/api/') || !headers.accept?.includes('text/html')) {
    reply.type('application/json').send({ error });
    return;
  }
  const [title, text] = wordsFor(url, error).map((words) =>
    words.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`),
  );
  reply.type('text/html; charset=utf-8').header('content-security-policy', POLICY).send(`<!doctype html>
<html lang="en"><meta name="viewport" content="width=device-width"><title>${title} · Decklog</title><style>${STYLE}</style>
<main><h1>${title}</h1><p>${text}</p><p><a href="/cockpit">Go to Decklog</a></p></main></html>`);
}

function wordsFor(
  url: string,
  { code, message, suggestion = '' }: ErrorDetail,
): [title: string, text: string] {
  if (code === 'not_found') return ['There is no such page', 'Check the address.'];
  if (code === 'invalid_input' && url.startsWith('/sign-in'))
    return [
      'This sign-in link is broken',
      'Part of it is missing, or something was added. Copy it exactly as it was given, or run "decklog login --browser" for a new one.',
    ];
  return ['This did not work', `${message} ${suggestion}`];
}
