import { Controller, Get, Post, Query, Req, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Type } from '@sinclair/typebox';
import { stringifySetCookie } from 'cookie';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { closed, Time } from '../../../libs/contracts/index.js';
import { TextField } from '../http/field-rules.js';
import { GRANTEES, Route } from '../http/route.js';
import { CalledBy, type Caller } from './access.guard.js';
import { Actors, SESSION_LIFETIME_MS } from './actors.js';
import { SESSION_COOKIE } from './authenticator.js';
import { Origins } from './origins.js';

const LANDING_PAGE = '/api/docs';
const MAX_DEVICE_LABEL_LENGTH = 200;

class SignInQuery {
  @TextField(1, 200) code!: string;
}

@ApiTags('Actors')
@Controller()
export class SignInController {
  constructor(
    private readonly actors: Actors,
    private readonly origins: Origins,
  ) {}

  @Post('api/v1/sign-in-links')
  @Route(
    GRANTEES,
    'Make a one-time link that signs a browser in as you',
    closed({ url: Type.String(), expiresAt: Time }),
  )
  issueLink(@CalledBy() caller: Caller): Promise<{ url: string; expiresAt: string | null }> {
    return this.actors.issueSignInLink(caller.id, caller.origin);
  }

  @Get('sign-in')
  @Route('public', 'Trade a one-time link for a session cookie, and redirect')
  async signIn(
    @Query() { code }: SignInQuery,
    @Req() { id, headers, method }: FastifyRequest,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    this.origins.requireOwnHost(headers);
    // Link checkers ask with HEAD, and must not use the link up.
    if (method === 'GET') {
      const device = (headers['user-agent'] ?? 'Browser').slice(0, MAX_DEVICE_LABEL_LENGTH);
      const value = await this.actors.redeemSignInLink(code, device, id);
      const secure = this.origins.browserUrl().startsWith('https:');
      const flags = {
        path: '/',
        httpOnly: true,
        sameSite: 'lax',
        secure,
        maxAge: SESSION_LIFETIME_MS / 1000,
      } as const;
      reply.header('set-cookie', stringifySetCookie({ name: SESSION_COOKIE, value, ...flags }));
    }
    await reply.redirect(LANDING_PAGE, 303);
  }
}
