import { Command } from 'commander';
import type { SettingFlags } from '../../server/startup/settings.js';
import { JSON_FLAG, print, type OutputFlags } from '../output.js';
import { settingsFrom, withDataFlag } from '../server-flags.js';

export function rebuildCommand(): Command {
  return withDataFlag(
    new Command('rebuild').description(
      "delete a stopped server's read models, and build them again from the log",
    ),
  )
    .option(...JSON_FLAG)
    .action(rebuild);
}

async function rebuild({ json, ...flags }: SettingFlags & OutputFlags): Promise<void> {
  const settings = await settingsFrom(flags);
  const { rebuildReadModels } = await import('../../server/storage/rebuild.js');
  await rebuildReadModels(settings);
  print({ json }, { data: settings.data }, ({ data }) => `Rebuilt the read models in ${data} from the log.`);
}
