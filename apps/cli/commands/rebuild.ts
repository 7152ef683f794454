import { Command } from 'commander';
import type { SettingFlags } from '../../server/startup/settings.js';
import { settingsFrom, withDataFlag } from '../server-flags.js';

export function rebuildCommand(): Command {
  return withDataFlag(
    new Command('rebuild').description(
      "delete a stopped server's read models, and build them again from the log",
    ),
  ).action(rebuild);
}

async function rebuild(flags: SettingFlags): Promise<void> {
  const settings = await settingsFrom(flags);
  const { rebuildReadModels } = await import('../../server/storage/rebuild.js');
  await rebuildReadModels(settings);
  console.log(`Rebuilt the read models in ${settings.data} from the log.`);
}
