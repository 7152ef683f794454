import { HttpException } from '@nestjs/common';
import { DiscoveryService } from '@nestjs/core';
import type { FastifyReply, FastifyRequest } from 'fastify';
import {
  Actor,
  DecklogError,
  ERROR_STATUS,
  label,
  type ErrorCode,
  type ErrorDetail,
  type TokenScope,
} from '../contracts/index.js';
import type { AnswerOf, BodyOf, ParamsOf, QueryOf, RouteName } from '../contracts/routes/index.js';
import { requireValid } from '../contracts/validation.js';
import { LogUnavailable, UnreadableEvent } from '../event-log/index.js';
import { Logger, type Metadata } from '../event-sourcing/index.js';
import { MAX_BODY_BYTES } from './json-bodies.js';

/** Who made an HTTP request, and the metadata under which what it causes is stored. */
export interface Caller extends Actor {
  metadata: Metadata;
  /** The id of the token that it was made with, if the log has that token. */
  token: string | null;
  scope?: TokenScope;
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
export const Routes = DiscoveryService.createDecorator<undefined>();

const IdempotencyKey = label(256);

export function idempotencyKeyOf({
  headers: { 'idempotency-key': key },
}: FastifyRequest): string | undefined {
  return key === undefined ? undefined : requireValid(IdempotencyKey, key, 'Idempotency-Key');
}

/** Ends a long poll when its caller has gone. */
export function hangUpOf({ raw }: FastifyReply): AbortSignal {
  const hungUp = new AbortController();
  if (raw.destroyed) hungUp.abort();
  raw.once('close', () => hungUp.abort());
  return hungUp.signal;
}

const FRAMEWORK_CODES: Partial<Record<number, ErrorCode>> = {
  404: 'not_found',
  405: 'method_not_allowed',
};

/** What a caller is told of an error. One that nobody meant to throw goes to the log, and only its id to the caller. */
export function errorDetail(error: unknown, correlation_id: string, log: Logger): ErrorDetail {
  if (error instanceof DecklogError) {
    // The caller is told the cause, but it is whoever runs the server that can remove it.
    if (error instanceof LogUnavailable || error instanceof UnreadableEvent)
      log.warn({ correlation_id }, error.message);
    const { code, message, suggestion, reasonCode } = error;
    return { code, message, suggestion, reasonCode, correlation_id };
  }
  const status =
    error instanceof HttpException
      ? error.getStatus()
      : (error as { statusCode?: number } | null)?.statusCode;
  if (status === ERROR_STATUS.too_large)
    return { code: 'too_large', message: `A body can have ${MAX_BODY_BYTES} bytes.`, correlation_id };
  if (error instanceof Error && status !== undefined && status < ERROR_STATUS.internal) {
    return { code: FRAMEWORK_CODES[status] ?? 'invalid_input', message: error.message, correlation_id };
  }
  log.error({ err: error, correlation_id }, 'Unexpected failure');
  return {
    code: 'internal',
    message: 'Decklog failed unexpectedly.',
    suggestion: "Look for the correlation id in the server's log.",
    correlation_id,
  };
}
