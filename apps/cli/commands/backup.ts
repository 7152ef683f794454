import { resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import type { BackupSummary } from '../../server/backups/manifest.js';
import type { SettingFlags } from '../../server/startup/settings.js';
import { copyProgress } from '../copy-progress.js';
import { fields, JSON_FLAG, print, type OutputFlags } from '../output.js';
import { settingsFrom, withDataFlag } from '../server-flags.js';

export function backupCommand(): Command {
  return withDataFlag(new Command('backup'))
    .description("copy a server's or host's log, keys and native histories, also while it runs")
    .argument('<folder>', 'a new or empty folder', folderPath)
    .option(...JSON_FLAG)
    .action(async (folder: string, { json, ...flags }: SettingFlags & OutputFlags) => {
      const settings = await settingsFrom(flags);
      const { backUp } = await import('../../server/backups/back-up.js');
      const summary = await backUp(settings, folder);
      print({ json }, { folder, ...summary }, () => describe(`Backed up to ${folder}`, summary));
    });
}

export function restoreCommand(): Command {
  return withDataFlag(new Command('restore'))
    .description('fill an empty data folder, and any EventStoreDB at DECKLOG_EVENTSTORE_URL, from a backup')
    .argument('<folder>', 'what "decklog backup" made', folderPath)
    .option(...JSON_FLAG)
    .action(async (folder: string, { json, ...flags }: SettingFlags & OutputFlags) => {
      const settings = await settingsFrom(flags);
      const { restore } = await import('../../server/backups/restore.js');
      const summary = await restore(settings, folder, copyProgress());
      print({ json }, { data: settings.data, ...summary }, () =>
        describe(`Restored to ${settings.data}`, summary),
      );
    });
}

/** An unset shell variable must not name the current folder. */
function folderPath(text: string): string {
  if (text === '') throw new InvalidArgumentError('It is empty.');
  return resolve(text);
}

function describe(heading: string, { at, events, keys, nativeSessions }: BackupSummary): string {
  const contents = fields({
    'As of': at,
    Events: events ?? "none: this is a host's folder",
    'Keys and settings': keys.join(', ') || 'none',
    'Native histories': nativeSessions,
  });
  return `${heading}\n${contents}`;
}
