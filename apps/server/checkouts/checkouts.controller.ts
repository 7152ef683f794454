import { Controller, Delete, Get, Param, Query, Res } from '@nestjs/common';
import { ApiProduces, ApiTags } from '@nestjs/swagger';
import { Type } from '@sinclair/typebox';
import type { FastifyReply } from 'fastify';
import { Checkout, Diff, WorktreePage } from '../../../libs/contracts/index.js';
import { requireObserver, type Conversation } from '../../../libs/conversations/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { PagingQuery } from '../conversations/paging-query.js';
import { IntegerParameter } from '../http/field-rules.js';
import { GRANTEES, MEMBERS, Route } from '../http/route.js';
import { ReadModels } from '../storage/read-models.js';
import { Diffs } from './diffs.js';
import { Worktrees } from './worktrees.js';

class DiffQuery {
  @IntegerParameter(1, Number.MAX_SAFE_INTEGER) turn?: number;
}

@ApiTags('Worktrees and diffs')
@Controller('api/v1')
export class CheckoutsController {
  constructor(
    private readonly diffs: Diffs,
    private readonly worktrees: Worktrees,
    private readonly readModels: ReadModels,
  ) {}

  @Get('conversations/:id/checkout')
  @Route(GRANTEES, 'Get where the agent works, how many others work there, and its turns', Checkout)
  checkout(@CalledBy() caller: Caller, @Param('id') id: string): Checkout {
    return this.worktrees.checkoutOf(this.observed(id, caller));
  }

  @Get('conversations/:id/changes')
  @Route(GRANTEES, "Get the whole change, or one turn's, by file", Diff)
  changes(@CalledBy() caller: Caller, @Param('id') id: string, @Query() { turn }: DiffQuery): Promise<Diff> {
    return this.diffs.read(this.observed(id, caller), turn);
  }

  @Get('conversations/:id/diff')
  @ApiProduces('text/x-diff')
  @Route(GRANTEES, "Get the whole change, or one turn's, as a unified diff", Type.String())
  async diff(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Query() { turn }: DiffQuery,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<string> {
    const diff = await this.diffs.unified(this.observed(id, caller), turn);
    void reply.type('text/x-diff; charset=utf-8');
    return diff;
  }

  @Delete('conversations/:id/worktree')
  @Route(GRANTEES, 'Remove a worktree that has no unsaved work, as its creator or an admin', Checkout)
  remove(@CalledBy() caller: Caller, @Param('id') id: string): Promise<Checkout> {
    return this.worktrees.remove(id, caller);
  }

  @Get('worktrees')
  @Route(MEMBERS, "List your worktrees, or as an admin everyone's, with their unsaved work", WorktreePage)
  list(@CalledBy() caller: Caller, @Query() { cursor, limit }: PagingQuery): Promise<WorktreePage> {
    return this.worktrees.page(caller, cursor, limit);
  }

  private observed(id: string, caller: Caller): Conversation {
    const latest = this.readModels.conversations.latest(id)?.conversation;
    return requireObserver(latest, caller.id, new Date().toISOString()).conversation;
  }
}
