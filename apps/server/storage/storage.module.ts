import { Global, Module } from '@nestjs/common';
import type { EventLog } from '../../../libs/event-log/index.js';
import { BlobStore } from '../../../libs/event-sourcing/index.js';
import { EVENT_LOG } from '../startup/resources.js';
import { ReadModelRepair } from './read-model-repair.js';
import { ReadModels } from './read-models.js';

@Global()
@Module({
  providers: [
    ReadModels,
    ReadModelRepair,
    { provide: BlobStore, inject: [EVENT_LOG], useFactory: (log: EventLog) => new BlobStore(log) },
  ],
  exports: [ReadModels, ReadModelRepair, BlobStore],
})
export class StorageModule {}
