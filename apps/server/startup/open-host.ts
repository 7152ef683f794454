import type { Logger } from 'pino';
import type { Host, Inventory } from '../../../libs/contracts/index.js';
import { loadHostConfig } from '../../../libs/agent-host/config/load-host-config.js';
import { openHost, type HostConfig } from '../../../libs/agent-host/index.js';
import { DataFolder } from './data-folder.js';
import { USER_FOLDERS } from './local-files.js';
import type { Settings } from './settings.js';

export function hostConfigOf({
  config: file,
  data: dataDir,
  workspace: workspaces,
}: Settings): Promise<HostConfig> {
  return loadHostConfig({ file, dataDir, workspaces, cwd: process.cwd() });
}

/** The user's usual folders are hidden too: another Decklog's admin token may be there. */
function foldersToHide(settings: Settings): string[] {
  return [settings.data, USER_FOLDERS.data, USER_FOLDERS.config];
}

export function openLocalHost(settings: Settings, config: HostConfig, log: Logger): Promise<Host> {
  return openHost({
    config,
    dataDir: new DataFolder(settings.data).host,
    env: process.env,
    hidden: foldersToHide(settings),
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
