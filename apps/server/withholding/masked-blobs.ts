import { Inject, Injectable } from '@nestjs/common';
import { maskBytes } from '../../../libs/audit/index.js';
import type { EventLog } from '../../../libs/event-log/index.js';
import { BlobStore } from '../../../libs/event-sourcing/index.js';
import { EVENT_LOG } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';

/** For content that is encoded before it is sent. */
@Injectable()
export class MaskedBlobs extends BlobStore {
  constructor(
    @Inject(EVENT_LOG) log: EventLog,
    private readonly readModels: ReadModels,
  ) {
    super(log);
  }

  override read(blob: string): AsyncGenerator<Buffer> {
    return maskBytes(this.readModels.withheld.mask, super.read(blob));
  }
}
