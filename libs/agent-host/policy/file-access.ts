import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Seat } from '../../contracts/index.js';
import { isInside, isPersonalSetting, physicalPath } from '../paths.js';

export type Access = 'read' | 'search' | 'edit';

/** Folders and files whose content runs by itself, or configures a harness or Decklog. */
const SELF_RUNNING = new Set([
  ...['.git', '.gitconfig', '.gitmodules', '.githooks', '.husky', '.pre-commit-config.yaml', 'lefthook.yml'],
  ...['.claude', '.claude.json', '.mcp.json', '.pi', '.agents', 'decklog.yaml'],
  ...['.vscode', '.idea', '.devcontainer', '.github', '.gitlab-ci.yml', '.envrc', '.npmrc', '.yarnrc.yml'],
  ...['.profile', '.bashrc', '.bash_profile', '.zshrc', '.zshenv', '.zprofile', 'node_modules'],
]);

/** Whether an access stays within what a workspace lends unasked. Both paths are absolute. */
export async function staysInWorkspace(
  workspacePath: string,
  path: string,
  access: Access,
): Promise<boolean> {
  const [workspace, target] = await Promise.all([physicalPath(workspacePath), physicalPath(path)]);
  // /proc/self would be resolved for this process, not for the harness.
  if (isInside('/proc', path) || isInside('/dev', path)) return false;
  if (!isInside(workspace, target) || (await isPersonalSetting(workspace, target))) return false;
  if (access === 'search') return !isInside(target, await physicalPath(homedir()));
  if (access === 'read') return true;
  // The name as given counts too: `.claude` may be a link to a folder with a harmless name.
  const names = [relative(workspace, target), relative(workspacePath, path)].flatMap((way) => way.split(sep));
  return !names.some((name) => SELF_RUNNING.has(name.toLowerCase()));
}

const UNICODE_SPACES = /[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g;

/** Every absolute path that a harness may take a tool's argument to mean, or null if that cannot be known. */
export function possiblePaths(harness: Seat['harness'], workspace: string, given: string): string[] | null {
  const path = harness === 'pi' ? given.replace(UNICODE_SPACES, ' ').replace(/^@/, '') : given.trim();
  // `~` is the harness's own home folder, which is not the workspace.
  if (/^~(\/|$)/.test(path) || path.includes('\0')) return null;
  return harness === 'pi' ? piPaths(workspace, path) : claudePaths(workspace, [given, path]);
}

/** When a file to read is missing, pi tries the spellings that macOS gives to screenshots. */
function piPaths(workspace: string, path: string): string[] {
  const resolved = resolve(workspace, path.startsWith('file://') ? fileURLToPath(path) : path);
  return [resolved, ...respellings(resolved, workspace)];
}

/** Claude Code's source is not published, so each plausible reading counts, `..` after a symlink included. */
function claudePaths(workspace: string, spellings: string[]): string[] | null {
  // Its shell's `cd` lasts, and moves what a relative path means.
  if (!spellings.every((path) => isAbsolute(path))) return null;
  return spellings.flatMap((path) => [path, resolve(path), ...respellings(resolve(path), workspace)]);
}

function respellings(path: string, workspace: string): string[] {
  const curly = (text: string): string => text.replaceAll("'", '\u2019');
  const decomposed = path.normalize('NFD');
  const screenshot = path.replace(/ (AM|PM)\./gi, '\u202F$1.');
  const all = [screenshot, path.normalize('NFC'), decomposed, curly(path), curly(decomposed)];
  // One that respells the workspace's own name leads elsewhere, which matters only if something is there.
  return all.filter((other) => other.startsWith(workspace) || existsSync(other));
}
