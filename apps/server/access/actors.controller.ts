import { Body, Controller, Delete, Get, Param, Post } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { ACTOR_ID_PATTERN } from '../../../libs/access/index.js';
import {
  Actor,
  DecklogError,
  itemsOf,
  NewActor,
  NewToken,
  ROLES,
  TokenInfo,
  type Role,
} from '../../../libs/contracts/index.js';
import { ChoiceField, PatternField, TextField } from '../http/field-rules.js';
import { ADMINS, MEMBERS, Route } from '../http/route.js';
import { ReadModels } from '../storage/read-models.js';
import { CalledBy, MayRevokeItself, type Caller } from './access.guard.js';
import { Actors } from './actors.js';

class ActorToCreate {
  @PatternField(ACTOR_ID_PATTERN) id!: string;
  @ChoiceField(ROLES) role!: Role;
}

class TokenToIssue {
  @TextField(0, 200, { optional: true }) label = '';
}

@ApiTags('Actors')
@Controller('api/v1')
export class ActorsController {
  constructor(
    private readonly actors: Actors,
    private readonly readModels: ReadModels,
  ) {}

  @Get('me')
  @Route(ROLES, 'Say whose token this is', Actor)
  me(@CalledBy() { id, role }: Caller): Actor {
    return { id, role };
  }

  @Post('actors')
  @Route(ADMINS, 'Create an actor, with a first token that is shown only now', NewActor)
  create(@CalledBy() caller: Caller, @Body() actor: ActorToCreate): Promise<NewActor> {
    return this.actors.create(actor, caller.metadata, caller.token);
  }

  @Get('actors')
  @Route(MEMBERS, 'List actors', itemsOf(Actor))
  list(): { items: Actor[] } {
    return { items: this.readModels.actorTables.list() };
  }

  @Post('actors/:id/tokens')
  @Route(ROLES, 'Issue a token to yourself or, as an admin, to anyone', NewToken)
  issueToken(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Body() { label }: TokenToIssue,
  ): Promise<NewToken> {
    return this.actors.issueToken(requireSelfOrAdmin(caller, id), label, caller.metadata, caller.token);
  }

  @Get('actors/:id/tokens')
  @Route(ROLES, 'List tokens, browser sessions and unused links, without their secrets', itemsOf(TokenInfo))
  async listTokens(@CalledBy() caller: Caller, @Param('id') id: string): Promise<{ items: TokenInfo[] }> {
    return { items: await this.actors.listTokens(requireSelfOrAdmin(caller, id), caller.token) };
  }

  @Delete('actors/:id/tokens/:token')
  @Route(ROLES, 'Revoke a token, with its unused links, and close its connections', TokenInfo)
  @MayRevokeItself(true)
  revokeToken(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Param('token') token: string,
  ): Promise<TokenInfo> {
    return this.actors.revokeToken(requireSelfOrAdmin(caller, id), token, caller.metadata);
  }
}

export function requireSelfOrAdmin(caller: Caller, id: string): string {
  if (caller.id === id || caller.role === 'admin') return id;
  throw new DecklogError('forbidden', "Only an admin may handle another actor's tokens.");
}
