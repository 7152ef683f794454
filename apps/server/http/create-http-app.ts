import { randomUUID } from 'node:crypto';
import { ValidationPipe, type DynamicModule, type ValidationError } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import { DecklogError, ERROR_STATUS } from '../../../libs/contracts/index.js';
import { Authenticator } from '../access/authenticator.js';
import { AuthenticatingWsAdapter } from '../sockets/authenticating-ws-adapter.js';
import { nestLogger } from '../startup/logging.js';
import { OutgoingMask } from '../withholding/outgoing-mask.js';
import { errorDetail } from './error-detail.js';
import { jsonBodyGuard, MAX_BODY_BYTES, takeBodiesAsBytes } from './json-bodies.js';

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
    frameworkErrors: (refusal: FastifyError, { id }: FastifyRequest, reply: FastifyReply) => {
      const error = errorDetail(refusal, id, log);
      reply.status(ERROR_STATUS[error.code]).send({ error });
    },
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
  app.useGlobalGuards(jsonBodyGuard);
  addResponseHooks(fastify, log);
  app.get(OutgoingMask).coverAnswers(fastify);
  app.useGlobalPipes(
    new ValidationPipe({
      transform: true,
      whitelist: true,
      forbidNonWhitelisted: true,
      exceptionFactory: invalidInput,
    }),
  );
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

function invalidInput(errors: ValidationError[]): DecklogError {
  const problems = errors.map(
    ({ property, constraints = {} }) => Object.values(constraints).at(-1) ?? `${property} is not valid`,
  );
  return new DecklogError(
    'invalid_input',
    problems.slice(0, 5).join('; '),
    'See /api/docs for what this route takes.',
  );
}

function serveOpenApi(app: NestFastifyApplication): void {
  const heading = new DocumentBuilder()
    .setOpenAPIVersion('3.1.0')
    .setTitle('Decklog')
    .setDescription('The HTTP routes. Live conversations and projections are on the WebSocket at /ws.')
    .setVersion('1')
    .addBearerAuth({ type: 'http', scheme: 'bearer', bearerFormat: 'token' })
    .build();
  // An operation's id would be the names of its class and method, which generated clients would come to rely on.
  const naming = { operationIdFactory: (): string => undefined as never };
  SwaggerModule.setup('api/docs', app, () => SwaggerModule.createDocument(app, heading, naming), {
    jsonDocumentUrl: 'api/openapi.json',
    raw: ['json'],
    customSiteTitle: 'Decklog API',
    swaggerOptions: { validatorUrl: null },
  });
}
