import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import { createLogger, nestLogger } from '../startup/logging.js';
import { EVENT_LOG, LOGGER, READ_MODEL_DATABASE, resourcesModule } from '../startup/resources.js';
import type { Settings } from '../startup/settings.js';
import { openStorage } from './open-storage.js';
import { StorageModule } from './storage.module.js';

/** Runs the projections alone over the whole log. With no reactor and no host, it can cause no effect. */
export async function rebuildReadModels(settings: Settings): Promise<void> {
  const log = createLogger(settings.logLevel);
  const storage = await openStorage(settings, log, { rebuild: true });
  const resources = resourcesModule({
    [LOGGER]: log,
    [EVENT_LOG]: storage.eventLog,
    [READ_MODEL_DATABASE]: storage.readModels,
  });
  const context = await NestFactory.createApplicationContext(
    { module: StorageModule, imports: [resources] },
    { logger: nestLogger(log), abortOnError: false },
  );
  await context.close();
  await storage.close();
}
