import { Body, Controller, Param, Post, Req, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { ACTOR_ID_PATTERN } from '../../../libs/access/index.js';
import { Actor, Invitation, PERSON_ROLES, type Role } from '../../../libs/contracts/index.js';
import { ChoiceField, PatternField, TextField } from '../http/field-rules.js';
import { ADMINS, GRANTEES, Route } from '../http/route.js';
import { CalledBy, type Caller } from './access.guard.js';
import { requireSelfOrAdmin } from './actors.controller.js';
import { Actors, type IssuedInvitation } from './actors.js';
import { deviceName } from './device-name.js';
import { Origins } from './origins.js';
import { sessionCookie } from './session-cookie.js';

const NAME_RULE =
  'id must be up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit';

class PersonToInvite {
  @PatternField(ACTOR_ID_PATTERN, { message: NAME_RULE }) id!: string;
  @ChoiceField(PERSON_ROLES, { optional: true }) role: Role = 'member';
}

class InvitationCode {
  @TextField(1, 200) code!: string;
}

/**
 * An invitation travels through chats and cameras, which fetch links to preview them. So its code is in the link's
 * fragment, which is never sent, and only a POST uses it up.
 */
@ApiTags('Actors')
@Controller('api/v1')
export class InvitationsController {
  constructor(
    private readonly actors: Actors,
    private readonly origins: Origins,
  ) {}

  @Post('invitations')
  @Route(ADMINS, 'Add a person, and make the one-time link that lets them in', Invitation)
  async invite(
    @CalledBy() caller: Caller,
    @Body() person: PersonToInvite,
    @Req() request: FastifyRequest,
  ): Promise<Invitation> {
    return this.linkTo(await this.actors.invite(person, caller.metadata, caller.token), request);
  }

  @Post('actors/:id/invitations')
  @Route(
    GRANTEES,
    "Make a one-time link for another device of yours or, as an admin, of anyone's",
    Invitation,
  )
  async inviteDevice(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Req() request: FastifyRequest,
  ): Promise<Invitation> {
    return this.linkTo(
      await this.actors.inviteDevice(requireSelfOrAdmin(caller, id), caller.metadata, caller.token),
      request,
    );
  }

  @Post('invitations/look-up')
  @Route('public', 'Say whom an invitation would sign in, without using it up', Actor)
  lookUp(@Body() { code }: InvitationCode): Promise<Actor> {
    return this.actors.invitedBy(code);
  }

  @Post('invitations/accept')
  @Route('public', 'Trade an invitation for a session cookie', Actor)
  async accept(
    @Body() { code }: InvitationCode,
    @Req() { id, headers }: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<Actor> {
    this.origins.requireOwnHost(headers);
    const actor = await this.actors.invitedBy(code);
    const secret = await this.actors.redeem('invitation', code, await deviceName(headers['user-agent']), id);
    reply.header('set-cookie', sessionCookie(this.origins, secret));
    return actor;
  }

  private linkTo({ actor, code, expiresAt }: IssuedInvitation, { headers }: FastifyRequest): Invitation {
    return { actor, url: `${this.origins.sharedUrl(headers)}/cockpit/join#${code}`, expiresAt };
  }
}
