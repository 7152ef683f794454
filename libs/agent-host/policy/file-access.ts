import { homedir } from 'node:os';
import { relative, sep } from 'node:path';
import { isInside, isPersonalSetting, physicalPath } from '../config/folders.js';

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
