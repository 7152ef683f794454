import { Module } from '@nestjs/common';
import { APP_FILTER } from '@nestjs/core';
import { AccessModule } from './access/access.module.js';
import { AttentionModule } from './attention/attention.module.js';
import { AuditModule } from './audit/audit.module.js';
import { CheckoutsModule } from './checkouts/checkouts.module.js';
import { CockpitModule } from './cockpit/cockpit.module.js';
import { ConversationsModule } from './conversations/conversations.module.js';
import { ExecutionsModule } from './executions/executions.module.js';
import { ErrorFilter } from './http/error.filter.js';
import { ImportsModule } from './imports/imports.module.js';
import { LimitsModule } from './limits/limits.module.js';
import { OperationsModule } from './operations/operations.module.js';
import { SearchModule } from './search/search.module.js';
import { SocketsModule } from './sockets/sockets.module.js';
import { StorageModule } from './storage/storage.module.js';
import { TasksModule } from './tasks/tasks.module.js';
import { UsageModule } from './usage/usage.module.js';
import { WithholdingModule } from './withholding/withholding.module.js';

@Module({
  imports: [
    StorageModule,
    LimitsModule,
    WithholdingModule,
    AccessModule,
    ConversationsModule,
    ImportsModule,
    ExecutionsModule,
    CheckoutsModule,
    TasksModule,
    UsageModule,
    SearchModule,
    AttentionModule,
    AuditModule,
    SocketsModule,
    OperationsModule,
    CockpitModule,
  ],
  providers: [{ provide: APP_FILTER, useClass: ErrorFilter }],
})
export class AppModule {}
