import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { diagnose, type Finding } from '../../../libs/agent-host/doctor/diagnose.js';
import { openHost } from '../../../libs/agent-host/index.js';
import { createLogger } from './logging.js';
import { hostConfigOf } from './open-host.js';
import type { Settings } from './settings.js';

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
