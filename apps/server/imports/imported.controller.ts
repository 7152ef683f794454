import { Body, Controller, Get, Param, Post } from '@nestjs/common';
import { ApiBody, ApiTags } from '@nestjs/swagger';
import { ContinueRequest, ImportOutline } from '../../../libs/contracts/imports.js';
import { CatalogueItem } from '../../../libs/contracts/index.js';
import { requireValid } from '../../../libs/contracts/validation.js';
import { requireImport, requireObserver, sourceEpochOf } from '../../../libs/conversations/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { Catalogue } from '../conversations/catalogue.js';
import { GRANTEES, MEMBERS, Route } from '../http/route.js';
import { StoresContent } from '../limits/storage-quota.js';
import { ReadModels } from '../storage/read-models.js';
import { Continuations } from './continuations.js';

@ApiTags('Imports')
@Controller('api/v1/conversations/:id')
export class ImportedController {
  constructor(
    private readonly readModels: ReadModels,
    private readonly catalogue: Catalogue,
    private readonly continuations: Continuations,
  ) {}

  @Get('outline')
  @Route(
    GRANTEES,
    "List an imported conversation's branches, and the parent and subagents that you may see",
    ImportOutline,
  )
  outline(@CalledBy() caller: Caller, @Param('id') id: string): ImportOutline {
    const { conversations } = this.readModels;
    const { imports } = conversations;
    const { conversation } = requireObserver(
      conversations.latest(id)?.conversation,
      caller.id,
      new Date().toISOString(),
    );
    const visible = (relative: string | undefined): ImportOutline['subagents'] => {
      const item = relative === undefined ? null : this.catalogue.grantedItem(relative, caller.id);
      return item ? [{ conversation: item.conversation, title: item.title }] : [];
    };
    return {
      sourceEpoch: sourceEpochOf(conversation),
      continued: requireImport(conversation).continued,
      branches: imports.branchesOf(id),
      parent: visible(imports.parentOf(id))[0] ?? null,
      subagents: imports.subagentsOf(id).flatMap(visible),
    };
  }

  @Post('continuation')
  @Route(
    MEMBERS,
    'Make an imported conversation live, as its creator or an admin, and answer once its harness is ready or has failed',
    CatalogueItem,
  )
  @ApiBody({ schema: ContinueRequest as object })
  @StoresContent()
  async continue(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Body() body: unknown,
  ): Promise<CatalogueItem> {
    await this.continuations.begin(caller, id, requireValid(ContinueRequest, body, 'body'));
    return this.catalogue.onceStarted(id, caller.id);
  }
}
