import { existsSync } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { DecklogError } from '../../../libs/contracts/errors.js';

const EXTENSION = /\.jsonl$/i;

export interface FoundFile {
  file: string;
  /** Whether the person gave this very path. A folder may hold other files than histories. */
  isNamed: boolean;
}

/** Those of the harnesses' own folders that exist. */
export function usualFolders(env: NodeJS.ProcessEnv = process.env): string[] {
  const home = homedir();
  const folder = (variable: string, ...usual: string[]): string =>
    env[variable]?.trim() || join(home, ...usual);
  const folders = [
    join(folder('PI_CODING_AGENT_DIR', '.pi', 'agent'), 'sessions'),
    join(folder('CLAUDE_CONFIG_DIR', '.claude'), 'projects'),
  ];
  const existing = folders.filter((path) => existsSync(path));
  if (existing.length > 0) return existing;
  throw new DecklogError(
    'not_found',
    `Neither ${folders.join(' nor ')} exists.`,
    'Name the files or folders to import.',
  );
}

/** Each file once, and a Claude Code session before its subagents. */
export async function findHistories(paths: string[]): Promise<FoundFile[]> {
  const found = new Map<string, FoundFile>();
  for (const path of paths) {
    const stats = await stat(path).catch(() => null);
    if (!stats)
      throw new DecklogError('not_found', `There is no file or folder "${path}" that you can read.`);
    const folder = stats.isDirectory() ? path : join(path.replace(EXTENSION, ''), 'subagents');
    const files = [
      ...(stats.isDirectory() ? [] : [path]),
      ...(existsSync(folder) ? await filesUnder(folder) : []),
    ];
    for (const file of files) {
      const key = await realpath(file).catch(() => resolve(file));
      if (!found.has(key)) found.set(key, { file, isNamed: file === path });
    }
  }
  return [...found.values()];
}

/** Links to folders are not followed, since they can loop. A folder that cannot be listed is reported as a file is. */
async function filesUnder(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => null);
  if (!entries) return [folder];
  const pathsOf = (wanted: typeof entries): string[] => wanted.map(({ name }) => join(folder, name)).sort();
  const files = pathsOf(entries.filter((entry) => !entry.isDirectory() && EXTENSION.test(entry.name)));
  const below = await Promise.all(pathsOf(entries.filter((entry) => entry.isDirectory())).map(filesUnder));
  return [...files, ...below.flat()];
}
