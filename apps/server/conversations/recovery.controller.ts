import { Body, Controller, Param, Post } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Binding, EmergencyStop } from '../../../libs/contracts/index.js';
import {
  attestStopped,
  requireController,
  requireRightToStop,
  resetNativeSession,
} from '../../../libs/conversations/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { Reactor } from '../hosting/reactor.js';
import { ChoiceField, TextField } from '../http/field-rules.js';
import { GRANTEES, Route } from '../http/route.js';
import { ReadModels } from '../storage/read-models.js';
import { ConversationCommands } from './conversation-commands.js';

class Attestation {
  @TextField(1, 2000) statement!: string;
}

class EmergencyStopOrder {
  @ChoiceField([true, false], { optional: true }) takeOver?: boolean;
}

@ApiTags('Recovery')
@Controller('api/v1/conversations/:id')
export class RecoveryController {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly readModels: ReadModels,
    private readonly reactor: Reactor,
  ) {}

  @Post('emergency-stop')
  @Route(GRANTEES, 'Force-stop in one step, even while the log cannot be written', EmergencyStop)
  async stop(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Body() { takeOver }: EmergencyStopOrder,
  ): Promise<EmergencyStop> {
    const latest = this.readModels.conversations.latest(id)?.conversation ?? null;
    const conversation = requireRightToStop(latest, caller.id, takeOver === true, new Date().toISOString());
    return { isLogged: await this.reactor.stopInEmergency(conversation, caller.metadata) };
  }

  @Post('attestation')
  @Route(
    GRANTEES,
    'State, as the controller, that the processes of an uncertain force-stop are gone',
    Binding,
  )
  async attest(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Body() { statement }: Attestation,
  ): Promise<Binding> {
    const { state } = await this.commands.execute(id, caller.metadata, (conversation, context) =>
      attestStopped(requireController(conversation, caller.id, 'force-stop', context.at), statement, context),
    );
    return state.binding;
  }

  @Post('native-session-reset')
  @Route(
    GRANTEES,
    "Give up the harness's own history, as the controller, so that the next recover starts afresh",
    Binding,
  )
  async reset(@CalledBy() caller: Caller, @Param('id') id: string): Promise<Binding> {
    const { state } = await this.commands.execute(id, caller.metadata, (conversation, { at }) =>
      resetNativeSession(requireController(conversation, caller.id, 'recover', at)),
    );
    return state.binding;
  }
}
