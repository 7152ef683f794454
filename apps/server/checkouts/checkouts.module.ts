import { Module } from '@nestjs/common';
import { ConversationsModule } from '../conversations/conversations.module.js';
import { CheckoutsController } from './checkouts.controller.js';
import { Diffs } from './diffs.js';
import { Worktrees } from './worktrees.js';

@Module({ imports: [ConversationsModule], controllers: [CheckoutsController], providers: [Diffs, Worktrees] })
export class CheckoutsModule {}
