import { Controller, Get, Param, Post, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Type } from '@sinclair/typebox';
import { dismiss, markSeen } from '../../../libs/attention/index.js';
import { AttentionPage, closed, itemsOf, WebhookStatus } from '../../../libs/contracts/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { PagingQuery } from '../conversations/paging-query.js';
import { IntegerParameter } from '../http/field-rules.js';
import { ADMINS, GRANTEES, Route } from '../http/route.js';
import { Inboxes } from './inboxes.js';
import { Webhooks } from './webhooks/webhooks.js';

const Clearing = closed({
  cleared: Type.Boolean({
    description: 'False if nothing waited, or what waits is newer than the revision.',
  }),
});

class ShownItem {
  @IntegerParameter(0, Number.MAX_SAFE_INTEGER) revision?: number;
}

@ApiTags('Attention')
@Controller('api/v1')
export class AttentionController {
  constructor(
    private readonly inboxes: Inboxes,
    private readonly webhooks: Webhooks,
  ) {}

  @Get('attention')
  @Route(GRANTEES, 'List what waits for you, newest first', AttentionPage)
  list(@CalledBy() caller: Caller, @Query() { cursor, limit }: PagingQuery): AttentionPage {
    return this.inboxes.page(caller.id, cursor, limit);
  }

  @Post('attention/:id/seen')
  @Route(GRANTEES, 'Say that you have looked, which clears a finished or failed item', Clearing)
  async markSeen(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Query() { revision }: ShownItem,
  ): Promise<{ cleared: boolean }> {
    return { cleared: await this.inboxes.clear(caller, id, (item) => markSeen(item, revision)) };
  }

  @Post('attention/:id/dismiss')
  @Route(GRANTEES, 'Clear an item of any kind, on all your devices', Clearing)
  async dismiss(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Query() { revision }: ShownItem,
  ): Promise<{ cleared: boolean }> {
    return { cleared: await this.inboxes.clear(caller, id, (item) => dismiss(item, revision)) };
  }

  @Get('webhooks')
  @Route(ADMINS, 'List the configured webhooks, and how their deliveries stand', itemsOf(WebhookStatus))
  async listWebhooks(): Promise<{ items: WebhookStatus[] }> {
    return { items: await this.webhooks.statuses() };
  }
}
