import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Logger } from 'pino';
import {
  diagnose,
  loadHostConfig,
  openHost,
  Uplink,
  type Finding,
  type HostConfig,
  type UplinkOptions,
} from '../../libs/agent-host/index.js';
import type { Host, Inventory } from '../../libs/contracts/index.js';
import { createLogger, DataFolder, USER_FOLDERS, type Settings } from '../../libs/settings/index.js';

/** Opens a host of its own in a scratch folder, so it is safe beside a running server. */
export async function examineHost(settings: Settings): Promise<Finding[]> {
  const config = await hostConfigOf(settings);
  const dataDir = await mkdtemp(join(tmpdir(), 'decklog-doctor-'));
  try {
    const host = await openHost({
      config,
      dataDir,
      env: process.env,
      hidden: [],
      log: createLogger('silent'),
    });
    const inventory = await host.inventory();
    await host.close();
    return await diagnose(inventory, config);
  } finally {
    await rm(dataDir, { recursive: true, force: true });
  }
}

export function hostConfigOf({ config, data, workspace }: Settings): Promise<HostConfig> {
  return loadHostConfig({ file: config, dataDir: data, workspaces: workspace, cwd: process.cwd() });
}

export function openLocalHost(settings: Settings, config: HostConfig, log: Logger): Promise<Host> {
  return openHost({
    config,
    reread: () => hostConfigOf(settings),
    dataDir: new DataFolder(settings.data).host,
    env: process.env,
    // The user's usual folders are hidden too: another Decklog's admin token may be there.
    hidden: [settings.data, USER_FOLDERS.data, USER_FOLDERS.config],
    log,
  });
}

/** One line for each seat or workspace that is not ready, with its remedy. */
export function warningsOf({ seats, workspaces }: Inventory): string[] {
  return [
    ...seats.map((seat) => ({ ...seat, kind: 'seat' })),
    ...workspaces.map((workspace) => ({ ...workspace, kind: 'workspace' })),
  ]
    .filter(({ ready }) => !ready)
    .map(({ kind, id, problem, remedy }) => [`The ${kind} ${id} is not ready.`, problem, remedy].join(' '));
}

export interface RunningHost {
  warnings: string[];
  /** Rejects if a server refuses the host for good. */
  joined: Promise<void>;
  isJoined(): boolean;
  /** Ends every agent. With a server at hand, each stop is logged with its proof. */
  close(): Promise<void>;
}

/** A host with no server in its process, and no access to the log. */
export async function startHost(
  settings: Settings,
  link: Omit<UplinkOptions, 'spoolFile' | 'log'>,
): Promise<RunningHost> {
  const log = createLogger(settings.logLevel);
  const config = await hostConfigOf(settings);
  const folder = new DataFolder(settings.data);
  const lock = folder.lock();
  const host = await openLocalHost(settings, config, log);
  const uplink = new Uplink(host, { ...link, spoolFile: folder.spool, log });
  return {
    warnings: warningsOf(await host.inventory()),
    joined: uplink.stayJoined(),
    isJoined: () => uplink.isJoined,
    async close() {
      await uplink.close();
      lock.release();
    },
  };
}
