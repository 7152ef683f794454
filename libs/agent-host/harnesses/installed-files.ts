import { constants, existsSync, statSync } from 'node:fs';
import { access } from 'node:fs/promises';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DecklogError } from '../../contracts/index.js';

/**
 * Looks in the folders above this module, as Node does for packages. Node's own resolver will not do: a harness's
 * package does not export its program.
 */
export function findInstalled(relativePath: string): string | null {
  for (let folder = dirname(fileURLToPath(import.meta.url)); ; folder = dirname(folder)) {
    if (existsSync(join(folder, relativePath))) return join(folder, relativePath);
    if (folder === dirname(folder)) return null;
  }
}

/** Set-up puts there what it could not install for the whole machine. */
export const FETCHED_TOOLS = '.tools/sandbox/bin';

/** The machine's own programs come first. */
export function withFetchedTools(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const fetched = findInstalled(FETCHED_TOOLS);
  return fetched ? { ...env, PATH: [env.PATH, fetched].filter(Boolean).join(delimiter) } : env;
}

export function requirePackageFile(title: string, name: string, file: string): string {
  const path = findInstalled(join('node_modules', name, file));
  if (path) return path;
  throw new DecklogError(
    'unavailable',
    `${title} is not installed: the package ${name} is missing.`,
    'Run "npm install" in the Decklog folder, or name an executable for the seat in decklog.yaml.',
  );
}

/** A seat's own choice of program: an absolute path, or a name on PATH. */
export async function requireExecutable(name: string, path = '', mode = constants.X_OK): Promise<string> {
  const folders = path.split(delimiter).filter((folder) => isAbsolute(folder));
  for (const candidate of isAbsolute(name) ? [name] : folders.map((folder) => join(folder, name))) {
    try {
      // Most looks are in vain, and making an error for each was most of the cost of listing the seats.
      if (!statSync(candidate, { throwIfNoEntry: false })?.isFile()) continue;
      await access(candidate, mode);
      return candidate;
    } catch {
      continue;
    }
  }
  throw new DecklogError(
    'unavailable',
    'The executable that the seat names is missing, or may not be run.',
    'Correct "executable" in decklog.yaml, or remove it to use the harness that comes with Decklog.',
  );
}
