import { Controller, Delete, Param, Put } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { QueueItem } from '../../../libs/contracts/index.js';
import { byId, holdPrompt, requireController } from '../../../libs/conversations/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { GRANTEES, Route } from '../http/route.js';
import { ConversationCommands } from './conversation-commands.js';

@ApiTags('Conversations')
@Controller('api/v1/conversations/:id/queue/:item')
export class QueueController {
  constructor(private readonly commands: ConversationCommands) {}

  @Put('hold')
  @Route(GRANTEES, 'Keep a waiting prompt from starting until it is edited, as the controller', QueueItem)
  hold(@CalledBy() caller: Caller, @Param('id') id: string, @Param('item') item: string): Promise<QueueItem> {
    return this.setHeld(caller, id, item, true);
  }

  @Delete('hold')
  @Route(GRANTEES, 'Let a held prompt start unchanged, as the controller', QueueItem)
  release(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Param('item') item: string,
  ): Promise<QueueItem> {
    return this.setHeld(caller, id, item, false);
  }

  private async setHeld(caller: Caller, id: string, item: string, isHeld: boolean): Promise<QueueItem> {
    const { state } = await this.commands.execute(id, caller.metadata, (conversation, { at }) =>
      holdPrompt(requireController(conversation, caller.id, 'send', at), item, isHeld),
    );
    return byId(state.queue, item);
  }
}
