import { Module } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { AccessModule } from '../../libs/access/index.js';
import { AuditModule } from '../../libs/audit/index.js';
import { ConversationsModule } from '../../libs/conversations/index.js';
import { ErasureModule } from '../../libs/erasure/index.js';
import { SubjectModule } from '../../libs/event-sourcing/index.js';
import { ExecutionsModule } from '../../libs/executions/index.js';
import { HostsModule } from '../../libs/hosts/index.js';
import { InboxModule } from '../../libs/inbox/index.js';
import { OperationsModule } from '../../libs/operations/index.js';
import { PeopleModule } from '../../libs/people/index.js';
import { SearchModule } from '../../libs/search/index.js';
import { ServersModule } from '../../libs/servers/index.js';
import { TasksModule } from '../../libs/tasks/index.js';
import { UsageModule } from '../../libs/usage/index.js';
import { WithholdingModule } from '../../libs/withholding/index.js';
import { BuiltInWorker } from './built-in-worker.js';
import { Hosting } from './hosting.js';
import { CockpitRoutes } from './http/cockpit.js';
import { McpRoutes } from './http/mcp.routes.js';
import { Router } from './http/router.js';
import { ReloadRoutes } from './reload.routes.js';
import { EventStreamRoutes } from './sockets/event-stream.routes.js';
import { SocketGateway } from './sockets/socket.gateway.js';
import { Lists } from './sockets/subscriptions.js';

@SubjectModule(Hosting)
class HostingModule {}

/** Each may use those before it. They start in this order, and stop in reverse. */
@Module({
  imports: [
    DiscoveryModule,
    ServersModule,
    AccessModule,
    WithholdingModule,
    HostsModule,
    ConversationsModule,
    HostingModule,
    ExecutionsModule,
    TasksModule,
    PeopleModule,
    InboxModule,
    UsageModule,
    SearchModule,
    AuditModule,
    OperationsModule,
    ErasureModule,
  ],
  providers: [
    Router,
    Lists,
    SocketGateway,
    EventStreamRoutes,
    BuiltInWorker,
    CockpitRoutes,
    McpRoutes,
    ReloadRoutes,
  ],
})
export class AppModule {}
