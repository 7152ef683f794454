import { mkdir, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Host } from '../contracts/index.js';
import { openSupervisor } from './process-tree/open-supervisor.js';
import type { HostConfig } from './config/host-config.js';
import { loadHostId } from './host-id.js';
import { LocalHost } from './local-host.js';
import { NativeSessions } from './sessions/native-sessions.js';

export type { HostConfig, SeatConfig, WorkspaceConfig } from './config/host-config.js';

export interface HostOptions {
  config: HostConfig;
  /** The host's own folder. */
  dataDir: string;
  /** Harnesses get only what an allow-list takes from it. */
  env: NodeJS.ProcessEnv;
  /** Folders that agents must not read, besides the host's own. */
  hidden: string[];
  log: Logger;
}

export async function openHost({ config, env, hidden, log, ...options }: HostOptions): Promise<Host> {
  await mkdir(options.dataDir, { recursive: true, mode: 0o711 });
  const dataDir = await realpath(options.dataDir);
  const id = await loadHostId(dataDir);
  const supervisor = await openSupervisor({
    stateDir: join(dataDir, 'cohorts'),
    hidden: [...hidden, dataDir],
    containment: config.containment,
    runAs: config.runAs,
    env,
  });
  const sessions = new NativeSessions(join(dataDir, 'sessions'));
  return new LocalHost(id, config, { dataDir, hidden, env, sessions, supervisor, log });
}
