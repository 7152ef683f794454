import { Body, Controller, Get, Param, Patch, Post, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Type } from '@sinclair/typebox';
import {
  CatalogueItem,
  closed,
  ID_PATTERN,
  ISOLATIONS,
  MAX_TITLE_CHARACTERS,
  OptionalId,
  type Isolation,
} from '../../../libs/contracts/index.js';
import {
  amendConversation,
  noSuchConversation,
  requireCreatorOrAdmin,
} from '../../../libs/conversations/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { ChoiceField, PatternField, TextField } from '../http/field-rules.js';
import { GRANTEES, MEMBERS, Route } from '../http/route.js';
import { StoresContent } from '../limits/storage-quota.js';
import { ReadModels } from '../storage/read-models.js';
import { Catalogue, type CataloguePage } from './catalogue.js';
import { ConversationCommands } from './conversation-commands.js';
import { PagingQuery } from './paging-query.js';

class ConversationToCreate {
  @PatternField(ID_PATTERN) seat!: string;
  @PatternField(ID_PATTERN) workspace!: string;
  @TextField(0, MAX_TITLE_CHARACTERS, { optional: true }) title?: string;
  @ChoiceField(ISOLATIONS, { optional: true }) isolation?: Isolation;
}

class ConversationChanges {
  @TextField(0, MAX_TITLE_CHARACTERS, { optional: true }) title?: string;
  @ChoiceField([true, false], { optional: true }) archived?: boolean;
}

class CatalogueQuery extends PagingQuery {
  @ChoiceField(['true', 'false'], { optional: true }) archived = 'false';
}

@ApiTags('Conversations')
@Controller('api/v1/conversations')
export class CatalogueController {
  constructor(
    private readonly catalogue: Catalogue,
    private readonly commands: ConversationCommands,
    private readonly readModels: ReadModels,
  ) {}

  @Post()
  @Route(MEMBERS, 'Start a conversation, and answer once its harness is ready or has failed', CatalogueItem)
  @StoresContent()
  create(@CalledBy() caller: Caller, @Body() wanted: ConversationToCreate): Promise<CatalogueItem> {
    return this.catalogue.create(caller, wanted);
  }

  @Get()
  @Route(
    GRANTEES,
    'List the conversations that you have a grant for, newest first',
    closed({ items: Type.Array(CatalogueItem), nextCursor: OptionalId }),
  )
  list(@CalledBy() caller: Caller, @Query() { archived, cursor, limit }: CatalogueQuery): CataloguePage {
    return this.catalogue.page(caller.id, archived === 'true', cursor, limit);
  }

  @Get(':id')
  @Route(GRANTEES, 'Get one conversation', CatalogueItem)
  get(@CalledBy() caller: Caller, @Param('id') id: string): CatalogueItem {
    const item = this.catalogue.grantedItem(id, caller.id);
    if (!item) throw noSuchConversation();
    return item;
  }

  @Patch(':id')
  @Route(
    GRANTEES,
    'Rename, archive or restore, as its creator or an admin. Archiving force-stops the agent',
    CatalogueItem,
  )
  async amend(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Body() changes: ConversationChanges,
  ): Promise<CatalogueItem> {
    const { position } = await this.commands.execute(id, caller.metadata, (conversation, context) =>
      amendConversation(requireCreatorOrAdmin(conversation, caller, context.at), changes, context),
    );
    await this.readModels.runner.reach(position);
    return this.catalogue.item(id, caller.id);
  }
}
