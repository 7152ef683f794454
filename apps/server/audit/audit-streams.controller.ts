import { Readable } from 'node:stream';
import { Controller, Get, Inject, Param, Query, StreamableFile } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { create as contentDisposition } from 'content-disposition';
import {
  disclosedStream,
  exportStream,
  publicKeyOf,
  replayStream,
  type ReplayPoint,
} from '../../../libs/audit/index.js';
import { AuditKey, Replay } from '../../../libs/contracts/index.js';
import { NO_STREAM, type EventLog } from '../../../libs/event-log/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { Actors } from '../access/actors.js';
import { TextField } from '../http/field-rules.js';
import { ADMINS, GRANTEES, Route } from '../http/route.js';
import { EVENT_LOG } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';
import { AuditAccess } from './audit-access.js';
import { requireTime } from './require-time.js';
import { SigningKey } from './signing-key.js';

class ReplayQuery {
  @TextField(1, 64, { optional: true }) at?: string;
}

@ApiTags('Audit')
@Controller('api/v1/audit')
export class AuditStreamsController {
  constructor(
    @Inject(EVENT_LOG) private readonly eventLog: EventLog,
    private readonly readModels: ReadModels,
    private readonly actors: Actors,
    private readonly access: AuditAccess,
    private readonly signingKey: SigningKey,
  ) {}

  @Get('replay/:stream')
  @Route(ADMINS, "Show a stream's state at a revision or a time. The read is itself logged", Replay)
  async replay(
    @CalledBy() caller: Caller,
    @Param('stream') name: string,
    @Query() { at }: ReplayQuery,
  ): Promise<Replay> {
    const point = pointOf(at);
    const stream = await this.access.resolve(name);
    await this.access.recordRead(caller, stream);
    return replayStream({ log: this.eventLog, mask: this.readModels.withheld.mask, stream, point });
  }

  @Get('export/:stream')
  @Route(ADMINS, 'Export a raw stream as NDJSON, closed by a signed checkpoint. The read is itself logged')
  async export(@CalledBy() caller: Caller, @Param('stream') name: string): Promise<StreamableFile> {
    const stream = await this.access.resolve(name);
    const key = this.signingKey.load();
    await this.actors.recordRawRead(stream, NO_STREAM, caller.metadata);
    const events = disclosedStream(this.eventLog, this.readModels.withheld.mask, stream);
    return new StreamableFile(
      Readable.from(ndjson(exportStream(events, caller.id, key)), { objectMode: false }),
      {
        type: 'application/x-ndjson',
        disposition: contentDisposition(`${stream}.ndjson`),
      },
    );
  }

  @Get('key')
  @Route(GRANTEES, 'Show the public key of the checkpoints that this server signs', AuditKey)
  key(): AuditKey {
    return { publicKey: publicKeyOf(this.signingKey.load()) };
  }
}

function pointOf(at: string | undefined): ReplayPoint {
  if (at === undefined) return {};
  return /^\d+$/.test(at)
    ? { revision: Number(at) }
    : { time: requireTime('at, unless it is a revision,', at).getTime() };
}

async function* ndjson(lines: AsyncIterable<object>): AsyncGenerator<string> {
  for await (const line of lines) yield `${JSON.stringify(line)}\n`;
}
