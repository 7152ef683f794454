import { randomUUID } from 'node:crypto';
import { ValidationPipe, type DynamicModule, type ValidationError } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import type { FastifyInstance } from 'fastify';
import type { Logger } from 'pino';
import { DecklogError } from '../../../libs/contracts/index.js';
import { Authenticator } from '../access/authenticator.js';
import { AuthenticatingWsAdapter } from '../sockets/authenticating-ws-adapter.js';
import { nestLogger } from '../startup/logging.js';

export const MAX_BODY_BYTES = 1024 * 1024;
const MAX_PATH_PARAMETER_LENGTH = 256;

export async function createHttpApp(module: DynamicModule, log: Logger): Promise<NestFastifyApplication> {
  const adapter = new FastifyAdapter({
    bodyLimit: MAX_BODY_BYTES,
    genReqId: () => randomUUID(),
    forceCloseConnections: true,
    routerOptions: { maxParamLength: MAX_PATH_PARAMETER_LENGTH },
  });
  const app = await NestFactory.create<NestFastifyApplication>(module, adapter, {
    logger: nestLogger(log),
    abortOnError: false,
    bodyParser: false,
  });
  const fastify = adapter.getInstance<FastifyInstance>();
  parseJsonBodies(fastify);
  addResponseHooks(fastify, log);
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

function parseJsonBodies(fastify: FastifyInstance): void {
  fastify.removeAllContentTypeParsers();
  // Any content type will do, so `curl -d` works as typed. Other sites' forms are kept out by their `Origin`.
  fastify.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, bytes: Buffer, done) => {
    try {
      const body: unknown = JSON.parse(
        new TextDecoder('utf-8', { fatal: true }).decode(bytes).trim() || '{}',
      );
      if (typeof body !== 'object' || body === null || Array.isArray(body))
        throw new Error('it is another kind of value');
      done(null, body);
    } catch (error) {
      done(new DecklogError('invalid_input', `The body must be a JSON object: ${(error as Error).message}`));
    }
  });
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
    const level = method === 'GET' && status < 400 ? 'debug' : 'info';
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
  SwaggerModule.setup('api/docs', app, () => SwaggerModule.createDocument(app, heading), {
    jsonDocumentUrl: 'api/openapi.json',
    raw: ['json'],
    customSiteTitle: 'Decklog API',
    swaggerOptions: { validatorUrl: null },
  });
}
