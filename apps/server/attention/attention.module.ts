import { Module } from '@nestjs/common';
import { AccessModule } from '../access/access.module.js';
import { AttentionController } from './attention.controller.js';
import { Inboxes } from './inboxes.js';
import { Webhooks } from './webhooks/webhooks.js';

@Module({
  imports: [AccessModule],
  controllers: [AttentionController],
  providers: [Inboxes, Webhooks],
  exports: [Inboxes],
})
export class AttentionModule {}
