import { Module } from '@nestjs/common';
import { ConversationsModule } from '../conversations/conversations.module.js';
import { Continuations } from './continuations.js';
import { ImportIntake } from './import-intake.js';
import { ImportedController } from './imported.controller.js';
import { ImportsController } from './imports.controller.js';

@Module({
  imports: [ConversationsModule],
  controllers: [ImportsController, ImportedController],
  providers: [ImportIntake, Continuations],
})
export class ImportsModule {}
