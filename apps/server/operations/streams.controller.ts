import { Readable } from 'node:stream';
import { Controller, Get, Inject, Param, Query, StreamableFile } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { disclosedStream, lastRevisionOf, lineOf } from '../../../libs/audit/index.js';
import { DecklogError, STREAM_NAME } from '../../../libs/contracts/index.js';
import { NO_STREAM, type EventLog } from '../../../libs/event-log/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { Actors } from '../access/actors.js';
import { IntegerParameter } from '../http/field-rules.js';
import { ADMINS, Route } from '../http/route.js';
import { EVENT_LOG } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';

class StreamQuery {
  @IntegerParameter(NO_STREAM, Number.MAX_SAFE_INTEGER - 1) after: number = NO_STREAM;
}

@ApiTags('Operations')
@Controller('api/v1/streams')
export class StreamsController {
  constructor(
    @Inject(EVENT_LOG) private readonly eventLog: EventLog,
    private readonly actors: Actors,
    private readonly readModels: ReadModels,
  ) {}

  @Get(':name')
  @Route(ADMINS, 'Replay a raw stream as NDJSON. It holds private drafts, so the read is itself logged')
  async replay(
    @CalledBy() caller: Caller,
    @Param('name') name: string,
    @Query() { after }: StreamQuery,
  ): Promise<StreamableFile> {
    if (!STREAM_NAME.test(name) || (await lastRevisionOf(this.eventLog, name)) === NO_STREAM) {
      throw new DecklogError(
        'not_found',
        'There is no such stream.',
        'Streams are named by kind and id, as in conversation-ID.',
      );
    }
    await this.actors.recordRawRead(name, after, caller.metadata);
    return new StreamableFile(Readable.from(this.lines(name, after), { objectMode: false }), {
      type: 'application/x-ndjson',
    });
  }

  private async *lines(name: string, after: number): AsyncGenerator<string> {
    const events = disclosedStream(this.eventLog, this.readModels.withheld.mask, name, after + 1);
    for await (const event of events) yield `${JSON.stringify(lineOf(event))}\n`;
  }
}
