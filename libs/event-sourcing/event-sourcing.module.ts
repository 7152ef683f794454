import { applyDecorators, Global, Module, type DynamicModule, type Provider } from '@nestjs/common';
import { EventLog } from '../event-log/index.js';
import { CommandBus } from './commands/command-bus.js';
import { Logger } from './logger.js';
import { LogWatch, WatchedLog } from './processes/log-watch.js';
import { ReadModelRepair } from './processes/read-model-repair.js';
import { Projector } from './projections/projector.js';
import { BlobStore } from './streams/blob-store.js';

/** A module whose providers every later one may ask for. Modules start in the order listed, and stop in reverse. */
export function SubjectModule(...providers: Provider[]): ClassDecorator {
  return applyDecorators(Global(), Module({ providers, exports: providers }));
}

@Module({})
export class EventSourcingModule {
  /** The projector has started, so every provider finds the states caught up when it is made. */
  static on(eventLog: WatchedLog, projector: Projector, log: Logger): DynamicModule {
    const providers: Provider[] = [
      { provide: Logger, useValue: log },
      { provide: EventLog, useValue: eventLog },
      { provide: WatchedLog, useValue: eventLog },
      { provide: BlobStore, useValue: new BlobStore(eventLog) },
      ...[projector, ...projector.projections].map((one) => ({ provide: one.constructor, useValue: one })),
      CommandBus,
      LogWatch,
      ReadModelRepair,
    ];
    return { module: EventSourcingModule, global: true, providers, exports: providers };
  }
}
