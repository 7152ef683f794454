import { Body, Controller, Get, Inject, Param, Put } from '@nestjs/common';
import { ApiBody, ApiTags } from '@nestjs/swagger';
import { CapabilityInput, DecklogError, Id, RegisteredCapability } from '../../../libs/contracts/index.js';
import { requireValid } from '../../../libs/contracts/validation.js';
import type { EventLog } from '../../../libs/event-log/index.js';
import { CommandLoop } from '../../../libs/event-sourcing/index.js';
import {
  capabilityStreams,
  registerCapability,
  type CapabilityEvent,
} from '../../../libs/executions/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { ADMINS, MEMBERS, Route } from '../http/route.js';
import { EVENT_LOG } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';

@ApiTags('Executions')
@Controller('api/v1/capabilities')
export class CapabilitiesController {
  private readonly loop: CommandLoop<CapabilityInput | null, CapabilityEvent>;

  constructor(
    @Inject(EVENT_LOG) eventLog: EventLog,
    private readonly readModels: ReadModels,
  ) {
    this.loop = new CommandLoop(eventLog, capabilityStreams, readModels.executions.capabilities);
  }

  /** For admins alone, since whoever can change a schema can turn redaction off. */
  @Put(':id')
  @Route(
    ADMINS,
    "Register the schema that says which of a capability's inputs are sensitive",
    RegisteredCapability,
  )
  @ApiBody({ schema: CapabilityInput as object })
  async register(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Body() body: unknown,
  ): Promise<RegisteredCapability> {
    requireValid(Id, id, 'id');
    const capability = requireValid(CapabilityInput, body ?? {}, 'capability');
    await this.loop.execute(id, caller.metadata, (known) => registerCapability(known, capability));
    return { id, ...capability };
  }

  @Get(':id')
  @Route([...MEMBERS, 'service'], 'Get a registered capability', RegisteredCapability)
  get(@Param('id') id: string): RegisteredCapability {
    const capability = this.readModels.executions.capabilities.latest(id)?.state;
    if (!capability) throw new DecklogError('not_found', 'No such capability is registered.');
    return { id, ...capability };
  }
}
