import type { DynamicModule } from '@nestjs/common';

/** Injection tokens for what is opened before NestJS starts, so that a failure is one plain message. */
export const LOGGER = Symbol('logger');
export const EVENT_LOG = Symbol('event log');
export const READ_MODEL_DATABASE = Symbol('read-model database');
/** Null under `--no-host`. Work on a host goes through `Hosts`, which reaches every one. */
export const BUILT_IN_HOST = Symbol('built-in host');
export const SERVER = Symbol('server');
export const ADMIN_TOKEN = Symbol('admin token');
export const SETTINGS = Symbol('settings');
export const WEBHOOKS = Symbol('webhooks');

// eslint-disable-next-line @typescript-eslint/no-extraneous-class -- NestJS identifies a module by its class.
class ResourcesModule {}

export function resourcesModule(resources: Record<symbol, unknown>): DynamicModule {
  const tokens = Object.getOwnPropertySymbols(resources);
  return {
    module: ResourcesModule,
    global: true,
    providers: tokens.map((token) => ({ provide: token, useValue: resources[token] })),
    exports: tokens,
  };
}
