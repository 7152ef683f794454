import { Uplink, type UplinkOptions } from '../../libs/agent-host/uplink/uplink.js';
import { DataFolder } from './startup/data-folder.js';
import { createLogger } from './startup/logging.js';
import { hostConfigOf, openLocalHost, warningsOf } from './startup/open-host.js';
import type { Settings } from './startup/settings.js';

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
