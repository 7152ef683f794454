import { Module } from '@nestjs/common';
import { AccessModule } from '../access/access.module.js';
import { AttentionModule } from '../attention/attention.module.js';
import { ConversationsModule } from '../conversations/conversations.module.js';
import { ProjectionSources } from './projection-sources.js';
import { SocketGateway } from './socket.gateway.js';

@Module({
  imports: [AccessModule, AttentionModule, ConversationsModule],
  providers: [SocketGateway, ProjectionSources],
  exports: [SocketGateway],
})
export class SocketsModule {}
