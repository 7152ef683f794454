import { Module } from '@nestjs/common';
import { AccessModule } from '../access/access.module.js';
import { ConversationsModule } from '../conversations/conversations.module.js';
import { AttemptChecks } from './attempt-checks.js';
import { AttemptConversations } from './attempt-conversations.js';
import { BuiltInWorker } from './built-in-worker.js';
import { ClaimDesk } from './claim-desk.js';
import { TaskBoard } from './task-board.js';
import { TaskCommands } from './task-commands.js';
import { TaskReactor } from './task-reactor.js';
import { TasksController } from './tasks.controller.js';
import { WorkersController } from './workers.controller.js';

@Module({
  imports: [AccessModule, ConversationsModule],
  controllers: [TasksController, WorkersController],
  providers: [
    TaskCommands,
    TaskBoard,
    ClaimDesk,
    AttemptConversations,
    AttemptChecks,
    TaskReactor,
    BuiltInWorker,
  ],
})
export class TasksModule {}
