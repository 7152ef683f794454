import { randomUUID } from 'node:crypto';
import { Body, Controller, Delete, Get, Inject, Param, Post } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import {
  ALL_WITHHOLDINGS,
  countPlaces,
  lift,
  tidySecret,
  withhold,
  withholdingStreams,
  withoutSecret,
  type HeldWithholding,
  type WithholdingEvent,
} from '../../../libs/audit/index.js';
import { itemsOf, MAX_SECRET_LENGTH, NewWithholding, Withholding } from '../../../libs/contracts/index.js';
import type { EventLog } from '../../../libs/event-log/index.js';
import { CommandLoop } from '../../../libs/event-sourcing/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { TextField } from '../http/field-rules.js';
import { ADMINS, Route } from '../http/route.js';
import { EVENT_LOG } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';

/** Well within the minute after which proxies commonly drop a silent request. */
const MAX_COUNTING_MS = 20_000;

class SecretToWithhold {
  @TextField(1, MAX_SECRET_LENGTH) secret!: string;
  @TextField(0, 500, { optional: true }) reason = '';
}

@ApiTags('Audit')
@Controller('api/v1/withholdings')
export class WithholdingsController {
  private readonly commands: CommandLoop<HeldWithholding[], WithholdingEvent>;

  constructor(
    @Inject(EVENT_LOG) private readonly eventLog: EventLog,
    private readonly readModels: ReadModels,
  ) {
    this.commands = new CommandLoop(eventLog, withholdingStreams, readModels.withheld.projection);
  }

  @Post()
  @Route(
    ADMINS,
    'Hide a secret from every reader, wherever it stands. Its bytes stay in the store',
    NewWithholding,
  )
  async create(@CalledBy() caller: Caller, @Body() body: SecretToWithhold): Promise<NewWithholding> {
    const secret = tidySecret(body.secret);
    const made = await this.change(
      caller,
      (inForce) => withhold(inForce, { id: randomUUID(), secret, reason: body.reason, by: caller.id }),
      (withholding) => withholding.secret === secret,
    );
    const head = await this.eventLog.head();
    return {
      ...made,
      ...(await countPlaces(this.eventLog, secret, head, AbortSignal.timeout(MAX_COUNTING_MS))),
    };
  }

  @Get()
  @Route(ADMINS, 'List the withholdings in force, without their secrets', itemsOf(Withholding))
  list(): { items: Withholding[] } {
    return { items: this.readModels.withheld.inForce.map(withoutSecret) };
  }

  @Delete(':id')
  @Route(ADMINS, 'Lift a withholding, which shows its text again', Withholding)
  remove(@CalledBy() caller: Caller, @Param('id') id: string): Promise<Withholding> {
    return this.change(
      caller,
      (inForce) => lift(inForce, id),
      (withholding) => withholding.id === id,
    );
  }

  /** Answers once this server masks by the new list. */
  private async change(
    { metadata }: Caller,
    decide: (inForce: HeldWithholding[]) => WithholdingEvent[],
    isSubject: (withholding: HeldWithholding) => boolean,
  ): Promise<Withholding> {
    const { before, after, position } = await this.commands.execute(ALL_WITHHOLDINGS, metadata, decide);
    await this.readModels.runner.reach(position);
    const subject = [...after, ...before].find(isSubject);
    if (!subject) throw new Error('A withholding is missing from the state that decided on it.');
    return withoutSecret(subject);
  }
}
