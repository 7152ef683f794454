import { Module } from '@nestjs/common';
import { AccessModule } from '../access/access.module.js';
import { InventoryController } from '../hosting/inventory.controller.js';
import { ObservationIntake } from '../hosting/observation-intake.js';
import { Placements } from '../hosting/placements.js';
import { Reactor } from '../hosting/reactor.js';
import { AgentController } from './agent.controller.js';
import { CatalogueController } from './catalogue.controller.js';
import { Catalogue } from './catalogue.js';
import { ClientRequests } from './client-requests.js';
import { ConversationCommands } from './conversation-commands.js';
import { GrantsController } from './grants.controller.js';
import { HistoryController } from './history.controller.js';
import { RecoveryController } from './recovery.controller.js';

@Module({
  imports: [AccessModule],
  controllers: [
    InventoryController,
    CatalogueController,
    HistoryController,
    GrantsController,
    AgentController,
    RecoveryController,
  ],
  providers: [ConversationCommands, Catalogue, ClientRequests, Placements, ObservationIntake, Reactor],
  exports: [ConversationCommands, Catalogue, ClientRequests, Placements],
})
export class ConversationsModule {}
