import { Module } from '@nestjs/common';
import { AccessModule } from '../access/access.module.js';
import { HOSTING } from '../hosting/providers.js';
import { AgentController } from './agent.controller.js';
import { CatalogueController } from './catalogue.controller.js';
import { Catalogue } from './catalogue.js';
import { ClientRequests } from './client-requests.js';
import { ConversationCommands } from './conversation-commands.js';
import { GrantsController } from './grants.controller.js';
import { HistoryController } from './history.controller.js';
import { QueueController } from './queue.controller.js';
import { RecoveryController } from './recovery.controller.js';

@Module({
  imports: [AccessModule],
  controllers: [
    ...HOSTING.controllers,
    CatalogueController,
    HistoryController,
    GrantsController,
    AgentController,
    QueueController,
    RecoveryController,
  ],
  providers: [ConversationCommands, Catalogue, ClientRequests, ...HOSTING.providers],
  exports: [ConversationCommands, Catalogue, ClientRequests, ...HOSTING.exports],
})
export class ConversationsModule {}
