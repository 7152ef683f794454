// Where the host looks for the programs that it runs itself. Its PATH may have a folder that agents write, such as a
// workspace's `.venv/bin` or, under `npm start`, its `node_modules/.bin`.
import { isAbsolute } from 'node:path';
import { isInside, isPersonalSetting, physicalPath } from './paths.js';

/** The PATH without the folders that an agent can put a program in. */
export async function outsideWorkspaces(workspaces: string[], path = '/usr/bin:/bin'): Promise<string> {
  const roots = await Promise.all(workspaces.map(physicalPath));
  const kept: string[] = [];
  for (const folder of path.split(':').filter(isAbsolute)) {
    const physical = await physicalPath(folder);
    const root = [...roots, ...workspaces].find((one) => isInside(one, physical) || isInside(one, folder));
    if (root === undefined || (await isPersonalSetting(root, physical))) kept.push(folder);
  }
  return kept.join(':');
}

/** For what runs outside the sandbox. */
export function systemFirst(path = ''): string {
  return ['/usr/local/bin', '/usr/bin', '/bin', ...path.split(':').filter(isAbsolute)].join(':');
}
