import { randomUUID } from 'node:crypto';
import type { DynamicModule, LoggerService } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import { SwaggerModule, type OpenAPIObject } from '@nestjs/swagger';
import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { Authenticator } from '../../../libs/access/index.js';
import { errorDetail, MAX_BODY_BYTES, takeBodiesAsBytes } from '../../../libs/api/index.js';
import { Logger } from '../../../libs/event-sourcing/index.js';
import { OutgoingMask } from '../../../libs/withholding/index.js';
import { AuthenticatingWsAdapter } from '../sockets/authenticating-ws-adapter.js';
import { serveAssets } from './cockpit.js';
import { openApiDocument } from './openapi.js';
import { Router, sendError } from './router.js';

const MAX_PATH_PARAMETER_LENGTH = 256;
const MAX_HEADER_BYTES = 16 * 1024;
/** For a request to arrive whole. Its answer may take longer. */
const MAX_ARRIVAL_MS = 300_000;

export async function createHttpApp(module: DynamicModule, log: Logger): Promise<NestFastifyApplication> {
  const adapter = new FastifyAdapter({
    bodyLimit: MAX_BODY_BYTES,
    http: { maxHeaderSize: MAX_HEADER_BYTES },
    requestTimeout: MAX_ARRIVAL_MS,
    genReqId: () => randomUUID(),
    forceCloseConnections: true,
    // A malformed URL is refused before any route, and so before the error filter.
    frameworkErrors: (refusal: FastifyError, { id }: FastifyRequest, reply: FastifyReply) =>
      sendError(reply, errorDetail(refusal, id, log)),
    routerOptions: { maxParamLength: MAX_PATH_PARAMETER_LENGTH },
  });
  const app = await NestFactory.create<NestFastifyApplication>(module, adapter, {
    logger: nestLogger(log),
    abortOnError: false,
    bodyParser: false,
  });
  const fastify = adapter.getInstance<FastifyInstance>();
  fastify.addHook('onRoute', ({ method, url }) => log.debug({ method, route: url }, 'Route served'));
  takeBodiesAsBytes(fastify);

  addResponseHooks(fastify, log);
  app.get(OutgoingMask).coverAnswers(fastify);
  app.useGlobalFilters(app.get(Router));
  app.get(Router).serve(fastify);
  serveAssets(fastify);
  app.useWebSocketAdapter(new AuthenticatingWsAdapter(app, app.get(Authenticator), log));
  serveOpenApi(app);
  return app;
}

function addResponseHooks(fastify: FastifyInstance, log: Logger): void {
  fastify.addHook('onRequest', (_request, reply, done) => {
    reply.headers({
      'cache-control': 'no-store',
      'x-content-type-options': 'nosniff',
      'referrer-policy': 'same-origin',
    });
    done();
  });
  // The route's pattern is logged, not the URL, which may hold a sign-in code.
  fastify.addHook('onResponse', ({ id, method, routeOptions }, { statusCode: status, elapsedTime }, done) => {
    // What a successful request changed is in the event log, under the same correlation id.
    const level = status < 400 ? 'debug' : 'info';
    log[level](
      { correlation_id: id, method, route: routeOptions.url, status, ms: Math.round(elapsedTime) },
      'Request answered',
    );
    done();
  });
}

/** NestJS narrates its wiring and repeats errors that it also throws, so only an error that it swallows is a warning. */
function nestLogger(log: Logger): LoggerService {
  const write = (message: unknown): void =>
    message instanceof Error ? log.warn({ err: message }, message.message) : log.debug(String(message));
  return { log: write, warn: write, error: write };
}

function serveOpenApi(app: NestFastifyApplication): void {
  SwaggerModule.setup('api/docs', app, () => openApiDocument() as OpenAPIObject, {
    jsonDocumentUrl: 'api/openapi.json',
    raw: ['json'],
    customSiteTitle: 'Decklog API',
    swaggerOptions: { validatorUrl: null },
  });
}
