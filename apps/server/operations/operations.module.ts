import { Module } from '@nestjs/common';
import { TerminusModule } from '@nestjs/terminus';
import { AccessModule } from '../access/access.module.js';
import { ConversationsModule } from '../conversations/conversations.module.js';
import { SocketsModule } from '../sockets/sockets.module.js';
import { HealthController } from './health.controller.js';
import { LogWatch } from './log-watch.js';
import { MetricsController } from './metrics.controller.js';
import { Metrics } from './metrics.js';
import { StreamsController } from './streams.controller.js';

@Module({
  imports: [TerminusModule, AccessModule, ConversationsModule, SocketsModule],
  controllers: [HealthController, MetricsController, StreamsController],
  providers: [LogWatch, Metrics],
})
export class OperationsModule {}
