import { Module } from '@nestjs/common';
import { AccessModule } from '../access/access.module.js';
import { VerifyLog } from '../audit/verify-log.js';
import { ConversationsModule } from '../conversations/conversations.module.js';
import { CapabilitiesController } from './capabilities.controller.js';
import { Channels } from './channels.js';
import { EventsGateway } from './events.gateway.js';
import { ExecutionCommands } from './execution-commands.js';
import { ExecutionQueries } from './execution-queries.js';
import { ExecutionsController } from './executions.controller.js';
import type { Job } from './jobs/job.js';
import { Jobs, JOBS } from './jobs/jobs.js';
import { SilenceWatch } from './silence-watch.js';

const jobs = [VerifyLog];

@Module({
  imports: [AccessModule, ConversationsModule],
  controllers: [ExecutionsController, CapabilitiesController],
  providers: [
    ExecutionCommands,
    ExecutionQueries,
    SilenceWatch,
    Channels,
    EventsGateway,
    Jobs,
    ...jobs,
    { provide: JOBS, inject: jobs, useFactory: (...all: Job[]) => all },
  ],
  exports: [ExecutionCommands],
})
export class ExecutionsModule {}
