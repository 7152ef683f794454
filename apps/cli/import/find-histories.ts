import { existsSync } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { ADAPTERS } from '../../../libs/agent-host/harnesses/adapters.js';
import { DecklogError } from '../../../libs/contracts/errors.js';

const FORMATS = Object.values(ADAPTERS).map(({ history }) => history);
const EXTENSION = /\.jsonl$/i;

export interface FoundFile {
  file: string;
  /** Whether the person gave this very path. A folder may hold other files than histories. */
  isNamed: boolean;
}

/** Those of the harnesses' own folders that exist. */
export function usualFolders(env: NodeJS.ProcessEnv = process.env): string[] {
  const folders = FORMATS.map((format) => format.usualFolder(env));
  const existing = folders.filter((path) => existsSync(path));
  if (existing.length > 0) return existing;
  throw new DecklogError(
    'not_found',
    `Neither ${folders.join(' nor ')} exists.`,
    'Name the files or folders to import.',
  );
}

/** Each file once, and a session before its subagents. */
export async function findHistories(paths: string[]): Promise<FoundFile[]> {
  const found = new Map<string, FoundFile>();
  for (const path of paths) {
    const stats = await stat(path).catch(() => null);
    if (!stats)
      throw new DecklogError('not_found', `There is no file or folder "${path}" that you can read.`);
    const stem = path.replace(EXTENSION, '');
    const folders = stats.isDirectory()
      ? [path]
      : FORMATS.flatMap((format) => format.childrenFolder?.(stem) ?? []);
    const below = await Promise.all(folders.filter((folder) => existsSync(folder)).map(filesUnder));
    const files = [...(stats.isDirectory() ? [] : [path]), ...below.flat()];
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
