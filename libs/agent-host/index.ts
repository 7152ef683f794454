import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, realpath, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { DecklogError, type Host } from '../contracts/index.js';
import type { HostConfig } from './config/host-config.js';
import { isUuid } from './ids.js';
import { LocalHost } from './local-host.js';
import { openSupervisor } from './process-tree/open-supervisor.js';
import { NativeSessions } from './runs/native-sessions.js';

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

/** Conversations name their host by this id, so a damaged one is never replaced in silence. */
export async function loadHostId(dataDir: string): Promise<string> {
  const file = join(dataDir, 'host-id');
  if (!existsSync(file)) {
    await writeFile(`${file}.new`, `${randomUUID()}\n`, { flush: true });
    await rename(`${file}.new`, file);
  }
  const id = (await readFile(file, 'utf8')).trim();
  if (isUuid(id)) return id;
  const remedy =
    'Restore it from a backup, or delete it to make this a new host, which resumes no conversation.';
  throw new DecklogError('invalid_input', `${file} does not hold a host id.`, remedy);
}
