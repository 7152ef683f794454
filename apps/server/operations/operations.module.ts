import { Module } from '@nestjs/common';
import { TerminusModule } from '@nestjs/terminus';
import { AccessModule } from '../access/access.module.js';
import { SocketsModule } from '../sockets/sockets.module.js';
import { HealthController } from './health.controller.js';
import { MetricsController } from './metrics.controller.js';
import { StreamsController } from './streams.controller.js';

@Module({
  imports: [TerminusModule, AccessModule, SocketsModule],
  controllers: [HealthController, MetricsController, StreamsController],
})
export class OperationsModule {}
