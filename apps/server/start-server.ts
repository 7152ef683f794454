import 'reflect-metadata';
import { randomUUID } from 'node:crypto';
import { Module } from '@nestjs/common';
import { ADMIN, Credentials, issueLinkOfStart } from '../../libs/access/index.js';
import { Origins } from '../../libs/api/index.js';
import { DecklogError } from '../../libs/contracts/index.js';
import { passOverUnreadable } from '../../libs/event-log/index.js';
import { EventSourcingModule, systemMetadata } from '../../libs/event-sourcing/index.js';
import { BUILT_IN_HOST } from '../../libs/hosts/index.js';
import { loadWebhooks, WEBHOOKS } from '../../libs/inbox/index.js';
import { noteLog, openStorage } from '../../libs/operations/index.js';
import { ThisServer, usableServerId } from '../../libs/servers/index.js';
import { createLogger, Settings } from '../../libs/settings/index.js';
import { AppModule } from './app.module.js';
import { createHttpApp } from './http/create-http-app.js';
import { hostConfigOf, openLocalHost, warningsOf } from './open-host.js';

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

/** What is opened before NestJS starts, so that a failure is one plain message. */
@Module({})
class Resources {}

@Module({})
class Root {}

export async function startServer(settings: Settings): Promise<RunningServer> {
  if (settings.builtInHost === 'off' && settings.workspace.length > 0) {
    const problem = 'A server without its built-in host can have no --workspace.';
    throw new DecklogError('invalid_input', problem, 'Give that flag to "decklog host".');
  }
  const log = createLogger(settings.logLevel);
  const hostConfig = settings.builtInHost === 'on' ? await hostConfigOf(settings) : null;
  const webhooks = await loadWebhooks(settings, process.env);
  const storage = await openStorage(settings, log);
  const { folder, eventLog, projector } = storage;
  const host = hostConfig && (await openLocalHost(settings, hostConfig, log));
  const providers = [
    { provide: Settings, useValue: settings },
    { provide: ThisServer, useValue: { id: usableServerId(folder, projector), incarnation: randomUUID() } },
    { provide: BUILT_IN_HOST, useValue: host },
    { provide: WEBHOOKS, useValue: webhooks },
  ];
  const imports = [
    { module: Resources, global: true, providers, exports: providers },
    EventSourcingModule.on(eventLog, projector, log),
  ];
  const app = await createHttpApp({ module: Root, imports: [...imports, AppModule] }, log);
  const close = async (): Promise<void> => {
    await app.close();
    await storage.close();
  };
  await app.init();
  await noteLog(folder, storage.eventLog, settings.eventStoreUrl);
  // A connection that finds the queue full is tried again only after a second.
  await app
    .listen({ port: settings.port, host: settings.host, backlog: settings.maxSockets })
    .catch(async (error: unknown) => {
      await close();
      throw cannotListen(settings, error as NodeJS.ErrnoException);
    });

  const origins = app.get(Origins);
  folder.saveUrl(origins.localUrl());
  const link = await app
    .get(Credentials)
    .issueSignInLink(ADMIN.id, { metadata: systemMetadata('server'), token: null }, issueLinkOfStart)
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
