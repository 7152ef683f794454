import type { Command } from 'commander';
import type { SettingFlags, Settings } from '../../../libs/settings/settings.js';
import { repeated } from '../terminal/flags.js';

export function withDataFlag(command: Command): Command {
  return command.option('--data <dir>', "the data folder (default: your user's data directory)");
}

export function withHostFlags(command: Command): Command {
  return withDataFlag(command)
    .option('--config <file>', 'seats and workspaces (default: decklog.yaml in the data folder)')
    .option(
      '--workspace <name=dir>',
      'a folder or a git URL that agents may work in; repeatable (default: main=.)',
      repeated,
    );
}

export async function settingsFrom(flags: SettingFlags): Promise<Settings> {
  await import('reflect-metadata');
  const { readSettings } = await import('../../../libs/settings/settings.js');
  return readSettings(flags, process.env);
}
