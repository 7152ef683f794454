import { accessSync, constants } from 'node:fs';
import { join } from 'node:path';
import { FETCHED_TOOLS, findInstalled } from '../harnesses/installed-files.js';
import { outsideWorkspaces, systemFirst } from '../host-path.js';

export type SystemTool =
  | 'bwrap'
  | 'chown'
  | 'id'
  | 'mkdir'
  | 'mount'
  | 'prlimit'
  | 'setpriv'
  | 'setsid'
  | 'sleep'
  | 'socat'
  | 'tini'
  | 'unshare';

/** Gives the absolute path of a tool, or throws. */
export type ToolFinder = (tool: SystemTool) => string;

/** These tools run before privileges are dropped, so none is taken from a workspace, even if the system lacks it. */
export async function toolFinder(workspaces: string[], path?: string): Promise<ToolFinder> {
  const fetched = findInstalled(FETCHED_TOOLS) ?? '';
  const folders = systemFirst(`${fetched}:${await outsideWorkspaces(workspaces, path)}`).split(':');
  const found = new Map<SystemTool, string | undefined>();
  return (tool) => {
    if (!found.has(tool)) found.set(tool, folders.map((folder) => join(folder, tool)).find(isExecutable));
    const location = found.get(tool);
    if (!location) throw new Error(`${tool} is not installed`);
    return location;
  };
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
