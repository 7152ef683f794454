import { homedir } from 'node:os';
import { relative, sep } from 'node:path';
import type { Adapter, FileTool } from '../harnesses/adapter.js';
import { ADAPTERS } from '../harnesses/adapters.js';
import type { Fields } from '../harnesses/history-format.js';
import { isInside, isPersonalSetting, physicalPath } from '../paths.js';

/** Folders and files whose content runs by itself, or configures a harness or Decklog. */
const SELF_RUNNING = new Set([
  ...['.git', '.gitconfig', '.gitmodules', '.githooks', '.husky', '.pre-commit-config.yaml', 'lefthook.yml'],
  ...['decklog.yaml', ...Object.values(ADAPTERS).flatMap(({ settingsNames }) => settingsNames)],
  ...['.vscode', '.idea', '.devcontainer', '.github', '.gitlab-ci.yml', '.envrc', '.npmrc', '.yarnrc.yml'],
  ...['.profile', '.bashrc', '.bash_profile', '.zshrc', '.zshenv', '.zprofile', 'node_modules'],
]);

/** Whether a path within a workspace has a name that only a person may let an agent edit outside the sandbox. */
export function hasProtectedName(path: string): boolean {
  return path.split(sep).some((name) => SELF_RUNNING.has(name.toLowerCase()));
}

/** Whether a call stays within what a workspace lends unasked. One that cannot be resolved, as in a loop of links, does not. */
export async function isWithinWorkspace(
  adapter: Adapter,
  workspacePath: string,
  { does, pathKey, globKey }: FileTool,
  args: Fields,
): Promise<boolean> {
  const given = args[pathKey] ?? (does === 'search' ? workspacePath : undefined);
  const glob = (globKey && args[globKey]) ?? '';
  if (typeof given !== 'string' || given.includes('\0')) return false;
  if (typeof glob !== 'string' || /(^|[{,])[/~]|\.\./.test(glob)) return false;
  try {
    // A harness knows its working folder by its physical path, and resolves `..` from there.
    const paths = adapter.possiblePaths(await physicalPath(workspacePath), given);
    const answers = await Promise.all([...new Set(paths)].map((path) => staysIn(workspacePath, path, does)));
    return paths !== null && answers.every(Boolean);
  } catch {
    return false;
  }
}

async function staysIn(workspacePath: string, path: string, access: FileTool['does']): Promise<boolean> {
  const [workspace, target] = await Promise.all([physicalPath(workspacePath), physicalPath(path)]);
  // /proc/self would be resolved for this process, not for the harness.
  if (isInside('/proc', path) || isInside('/dev', path)) return false;
  if (!isInside(workspace, target) || (await isPersonalSetting(workspace, target))) return false;
  if (access === 'search') return !isInside(target, await physicalPath(homedir()));
  if (access === 'read') return true;
  // The name as given counts too: `.github` may be a link to a folder with a harmless name.
  return ![relative(workspace, target), relative(workspacePath, path)].some(hasProtectedName);
}
