import { applyDecorators, HttpCode } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { ApiBearerAuth, ApiDefaultResponse, ApiOkResponse, ApiOperation } from '@nestjs/swagger';
import { Type, type TSchema } from '@sinclair/typebox';
import { closed, ERROR_STATUS, oneOf, type Role } from '../../../libs/contracts/index.js';

export const ADMINS: readonly Role[] = ['admin'];
export const MEMBERS: readonly Role[] = ['admin', 'member'];
/** Those who can hold a grant. What they may do in a conversation is for the grant alone to say. */
export const GRANTEES: readonly Role[] = ['admin', 'member', 'guest', 'service'];

export type Audience = readonly Role[] | 'public';

export const AudienceOf = Reflector.createDecorator<Audience>();

const ErrorBody = closed({
  error: closed({
    code: oneOf(...Object.keys(ERROR_STATUS)),
    message: Type.String(),
    suggestion: Type.Optional(Type.String()),
    correlation_id: Type.String(),
  }),
});

/** Says who may call a route, and documents it. The guard refuses a route that has no such line. */
export function Route(audience: Audience, summary: string, answer?: TSchema): MethodDecorator {
  return applyDecorators(
    AudienceOf(audience),
    HttpCode(200),
    ApiOperation({
      summary,
      ...(audience !== 'public' && { description: `Roles: ${audience.join(', ')}.` }),
    }),
    ApiOkResponse(answer ? { schema: answer } : {}),
    ApiDefaultResponse({ description: 'An error.', schema: ErrorBody }),
    ...(audience === 'public' ? [] : [ApiBearerAuth()]),
  );
}
