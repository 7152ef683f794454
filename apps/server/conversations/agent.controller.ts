import { Body, Controller, Get, Param, Post, Put } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Binding, ConversationPolicy, POLICY_MODES, type PolicyMode } from '../../../libs/contracts/index.js';
import {
  policyOf,
  requestCompaction,
  requireCompacted,
  requireController,
  requireObserver,
  runningCompaction,
  switchPolicy,
} from '../../../libs/conversations/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { ChoiceField } from '../http/field-rules.js';
import { GRANTEES, Route } from '../http/route.js';
import { ReadModels } from '../storage/read-models.js';
import { ConversationCommands } from './conversation-commands.js';

class PolicyChoice {
  @ChoiceField(POLICY_MODES) mode!: PolicyMode;
}

@ApiTags('Conversations')
@Controller('api/v1/conversations/:id')
export class AgentController {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly readModels: ReadModels,
  ) {}

  @Get('policy')
  @Route(GRANTEES, 'Get the policy in force, and those that the seat permits', ConversationPolicy)
  policy(@CalledBy() caller: Caller, @Param('id') id: string): ConversationPolicy {
    const latest = this.readModels.conversations.latest(id)?.conversation ?? null;
    return policyOf(requireObserver(latest, caller.id, new Date().toISOString()).conversation);
  }

  @Put('policy')
  @Route(GRANTEES, 'Switch the policy, as the controller. Waiting prompts stay queued', ConversationPolicy)
  async switchTo(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Body() { mode }: PolicyChoice,
  ): Promise<ConversationPolicy> {
    const { state } = await this.commands.execute(id, caller.metadata, (conversation, context) =>
      switchPolicy(
        requireController(conversation, caller.id, 'approve', context.at),
        caller.id,
        mode,
        context,
      ),
    );
    return policyOf(state);
  }

  @Post('compaction')
  @Route(
    GRANTEES,
    "Compact an idle agent's context, as the controller, and answer once that is done",
    Binding,
  )
  async compact(@CalledBy() caller: Caller, @Param('id') id: string): Promise<Binding> {
    const { state, position } = await this.commands.execute(id, caller.metadata, (conversation, context) =>
      requestCompaction(requireController(conversation, caller.id, 'send', context.at), caller.id, context),
    );
    await this.readModels.runner.reach(position);
    const after = await this.readModels.conversations.until(
      id,
      (conversation) => runningCompaction(conversation) !== runningCompaction(state),
    );
    requireCompacted(after);
    return after.binding;
  }
}
