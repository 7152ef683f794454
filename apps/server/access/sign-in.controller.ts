import { Controller, Get, Post, Query, Req, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Type } from '@sinclair/typebox';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { closed, DecklogError, Time } from '../../../libs/contracts/index.js';
import { TextField } from '../http/field-rules.js';
import { GRANTEES, Route } from '../http/route.js';
import { FailedSignIns } from '../limits/failed-sign-ins.js';
import { CalledBy, MayRevokeItself, type Caller } from './access.guard.js';
import { Actors } from './actors.js';
import { Authenticator } from './authenticator.js';
import { deviceName } from './device-name.js';
import { Origins } from './origins.js';
import { sessionCookie } from './session-cookie.js';

const LANDING_PAGE = '/cockpit';
const SPENT_LINK_PAGE = '/cockpit/spent-link';

const SignInLink = closed({ url: Type.String(), expiresAt: Time });

class SignInQuery {
  @TextField(1, 200) code!: string;
}

@ApiTags('Actors')
@Controller()
export class SignInController {
  constructor(
    private readonly actors: Actors,
    private readonly authenticator: Authenticator,
    private readonly origins: Origins,
    private readonly failedSignIns: FailedSignIns,
  ) {}

  @Post('api/v1/sign-in-links')
  @Route(GRANTEES, 'Make a one-time link that signs a browser in as you', SignInLink)
  issueLink(@CalledBy() caller: Caller): Promise<{ url: string; expiresAt: string | null }> {
    return this.actors.issueSignInLink(caller.id, caller.metadata, caller.token);
  }

  @Get('sign-in')
  @Route('public', 'Trade a one-time link for a session cookie, and redirect to the cockpit')
  async signIn(
    @Query() { code }: SignInQuery,
    @Req() { id, headers, method, raw }: FastifyRequest,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    this.origins.requireOwnHost(headers);
    // Link checkers ask with HEAD, and must not use the link up.
    if (method === 'GET') {
      const device = await deviceName(headers['user-agent']);
      try {
        const secret = await this.actors.redeem('link', code, device, id);
        reply.header('set-cookie', sessionCookie(this.origins, secret));
      } catch (error) {
        const isSpent = error instanceof DecklogError && error.code === 'unauthenticated';
        if (!isSpent || !headers.accept?.includes('text/html')) throw error;
        const answer = this.failedSignIns.answerTo(error, raw);
        if (answer !== error) throw answer;
        return reply.redirect(SPENT_LINK_PAGE, 303);
      }
    }
    await reply.redirect(LANDING_PAGE, 303);
  }

  @Post('api/v1/sign-out')
  @Route(GRANTEES, "End this browser's session, and close its sockets", closed({}))
  @MayRevokeItself(true)
  async signOut(
    @CalledBy() caller: Caller,
    @Req() { raw }: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<object> {
    const { via, token } = await this.authenticator.authenticate(raw, GRANTEES);
    if (via !== 'cookie' || token === null) {
      throw new DecklogError('refused', 'Only a browser session can sign out.', 'Revoke the token instead.');
    }
    await this.actors.revokeToken(caller.id, token, caller.metadata);
    reply.header('set-cookie', sessionCookie(this.origins, null));
    return {};
  }
}
