import 'reflect-metadata';
import { randomUUID } from 'node:crypto';
import { DecklogError } from '../../libs/contracts/index.js';
import { Actors, ADMIN } from './access/actors.js';
import { Origins } from './access/origins.js';
import { systemMetadata } from './access/system-metadata.js';
import { AppModule } from './app.module.js';
import { loadWebhooks } from './attention/webhooks/webhook-config.js';
import { createHttpApp } from './http/create-http-app.js';
import { WatchedLog } from './operations/watched-log.js';
import { createLogger } from './startup/logging.js';
import { hostConfigOf, openLocalHost, warningsOf } from './startup/open-host.js';
import {
  ADMIN_TOKEN,
  BUILT_IN_HOST,
  EVENT_LOG,
  LOGGER,
  READ_MODEL_DATABASE,
  resourcesModule,
  SERVER,
  SETTINGS,
  WEBHOOKS,
} from './startup/resources.js';
import type { Settings } from './startup/settings.js';
import { usableServerId } from './startup/server-id.js';
import { openStorage } from './storage/open-storage.js';
import { passOverUnreadable } from './storage/pass-over-unreadable.js';
import { noteLog } from './storage/which-log.js';

export interface RunningServer {
  url: string;
  /** Null while the admin's stream is stopped. The admin token still works. */
  signInLink: string | null;
  /** Null when the token came from the environment. */
  adminTokenFile: string | null;
  /** One line for each seat or workspace that is not ready, with its remedy. */
  warnings: string[];
  /** Force-stops the built-in host's agents, with proof, and closes the log. */
  close(): Promise<void>;
}

export async function startServer(settings: Settings): Promise<RunningServer> {
  if (settings.builtInHost === 'off' && settings.workspace.length > 0) {
    const problem = 'A server without its built-in host can have no --workspace.';
    throw new DecklogError('invalid_input', problem, 'Give that flag to "decklog host".');
  }
  const log = createLogger(settings.logLevel);
  const hostConfig = settings.builtInHost === 'on' ? await hostConfigOf(settings) : null;
  const webhooks = await loadWebhooks(settings, process.env);
  const storage = await openStorage(settings, log);
  const { folder } = storage;
  const host = hostConfig && (await openLocalHost(settings, hostConfig, log));
  const resources = resourcesModule({
    [SETTINGS]: settings,
    [LOGGER]: log,
    [EVENT_LOG]: new WatchedLog(storage.eventLog),
    [READ_MODEL_DATABASE]: storage.readModels,
    [SERVER]: { id: await usableServerId(storage), incarnation: randomUUID() },
    [BUILT_IN_HOST]: host,
    [WEBHOOKS]: webhooks,
    [ADMIN_TOKEN]: settings.adminToken ?? folder.adminToken(),
  });

  const app = await createHttpApp({ module: AppModule, imports: [resources] }, log);
  const close = async (): Promise<void> => {
    await app.close();
    await storage.close();
  };
  await app.init();
  await noteLog(folder, storage.eventLog, settings.eventStoreUrl);
  await app.listen(settings.port, settings.host).catch(async (error: unknown) => {
    await close();
    throw cannotListen(settings, error as NodeJS.ErrnoException);
  });

  const origins = app.get(Origins);
  folder.saveUrl(origins.localUrl());
  const link = await app
    .get(Actors)
    .issueSignInLink(ADMIN.id, systemMetadata('server'))
    .catch(passOverUnreadable);
  return {
    url: origins.listeningUrl(),
    signInLink: link?.url ?? null,
    adminTokenFile: settings.adminToken ? null : folder.adminTokenFile,
    warnings: host ? warningsOf(await host.inventory()) : [],
    close,
  };
}

function cannotListen({ host, port }: Settings, error: NodeJS.ErrnoException): DecklogError {
  if (error.code === 'EADDRINUSE') {
    return new DecklogError(
      'conflict',
      `Port ${port} on ${host} is already in use.`,
      'Stop what is using it, or pick another with --port N.',
    );
  }
  return new DecklogError(
    'invalid_input',
    `Cannot listen on ${host}, port ${port}: ${error.message}`,
    'Check --host and --port.',
  );
}
