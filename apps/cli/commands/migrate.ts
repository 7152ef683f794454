import { Command } from 'commander';
import type { SettingFlags } from '../../server/startup/settings.js';
import { copyProgress } from '../copy-progress.js';
import { JSON_FLAG, print, type OutputFlags } from '../output.js';
import { settingsFrom, withDataFlag } from '../server-flags.js';

export function migrateCommand(): Command {
  return withDataFlag(new Command('migrate'))
    .description("copy a stopped server's embedded log to the EventStoreDB at DECKLOG_EVENTSTORE_URL")
    .option(...JSON_FLAG)
    .action(run);
}

async function run({ json, ...flags }: SettingFlags & OutputFlags): Promise<void> {
  const settings = await settingsFrom(flags);
  const { migrate } = await import('../../server/storage/migrate.js');
  print({ json }, await migrate(settings, copyProgress()), ({ events, copiedEarlier }) =>
    [
      `EventStoreDB has all ${events} events${copiedEarlier > 0 ? `, ${copiedEarlier} of them from an earlier run` : ''}, and they read back the same.`,
      'From now on, start the server with this DECKLOG_EVENTSTORE_URL. The embedded log is kept, and no longer used.',
    ].join('\n'),
  );
}
