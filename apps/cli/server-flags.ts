import type { Command } from 'commander';
import type { SettingFlags, Settings } from '../server/startup/settings.js';

export function withDataFlag(command: Command): Command {
  return command.option('--data <dir>', "the data folder (default: your user's data directory)");
}

export function withHostFlags(command: Command): Command {
  return withDataFlag(command)
    .option('--config <file>', 'seats and workspaces (default: decklog.yaml in the data folder)')
    .option(
      '--workspace <name=dir>',
      'a folder that agents may work in; repeatable (default: main=.)',
      (pair: string, earlier?: string[]) => [...(earlier ?? []), pair],
    );
}

/** The server's code is loaded only by the commands that need it, so that the others start at once. */
export async function settingsFrom(flags: SettingFlags): Promise<Settings> {
  await import('reflect-metadata');
  const { readSettings } = await import('../server/startup/settings.js');
  return readSettings(flags, process.env);
}
