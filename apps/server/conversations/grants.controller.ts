import { Body, Controller, Delete, Get, Param, Post } from '@nestjs/common';
import { ApiProperty, ApiTags } from '@nestjs/swagger';
import { ArrayUnique, IsArray, IsIn, IsISO8601, IsRFC3339 } from 'class-validator';
import { ACTOR_ID_PATTERN } from '../../../libs/access/index.js';
import {
  CAPABILITIES,
  DecklogError,
  Grant,
  itemsOf,
  type Capability,
} from '../../../libs/contracts/index.js';
import { issueGrant, requireCreatorOrAdmin, revokeGrant } from '../../../libs/conversations/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { Actors } from '../access/actors.js';
import { PatternField } from '../http/field-rules.js';
import { GRANTEES, Route } from '../http/route.js';
import { ReadModels } from '../storage/read-models.js';
import { ConversationCommands } from './conversation-commands.js';

const TIME_RULE = { message: '$property must be a time with its zone, such as 2030-01-31T17:00:00Z' };

class GrantToIssue {
  @PatternField(ACTOR_ID_PATTERN) actor!: string;

  @ApiProperty({ enum: CAPABILITIES, isArray: true, uniqueItems: true })
  @IsArray()
  @ArrayUnique()
  @IsIn(CAPABILITIES, { each: true })
  capabilities!: Capability[];

  @ApiProperty({ type: 'string', format: 'date-time' })
  @IsRFC3339(TIME_RULE)
  @IsISO8601({ strict: true }, TIME_RULE)
  expiresAt!: string;
}

@ApiTags('Grants')
@Controller('api/v1/conversations/:id/grants')
export class GrantsController {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly readModels: ReadModels,
    private readonly actors: Actors,
  ) {}

  @Post()
  @Route(GRANTEES, "Grant access, as the creator or an admin. It replaces the actor's earlier grant", Grant)
  async issue(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Body() { actor, capabilities, expiresAt }: GrantToIssue,
  ): Promise<Grant> {
    const { state } = await this.commands.execute(id, caller.metadata, (conversation, context) => {
      requireCreatorOrAdmin(conversation, caller, context.at);
      this.actors.require(actor);
      return issueGrant(conversation, { actor, capabilities, expiresAt }, context);
    });
    return state.grants.find((grant) => grant.actor === actor) as Grant;
  }

  @Get()
  @Route(GRANTEES, 'List the active grants, as the creator or an admin', itemsOf(Grant))
  list(@CalledBy() caller: Caller, @Param('id') id: string): { items: Grant[] } {
    const conversation = this.readModels.conversations.latest(id)?.conversation;
    return { items: requireCreatorOrAdmin(conversation, caller, new Date().toISOString()).grants };
  }

  @Delete(':grant')
  @Route(GRANTEES, 'Revoke a grant, as the creator or an admin. Its sockets get nothing more', Grant)
  async revoke(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Param('grant') grant: string,
  ): Promise<Grant> {
    const { position } = await this.commands.execute(id, caller.metadata, (conversation, context) =>
      revokeGrant(requireCreatorOrAdmin(conversation, caller, context.at), grant, context),
    );
    await this.readModels.runner.reach(position);
    const record = this.readModels.conversations.records.find(id, 'grant', grant)?.record;
    if (record?.kind !== 'grant') throw new DecklogError('not_found', 'The conversation has no such grant.');
    return record;
  }
}
