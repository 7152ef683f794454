import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** Whether a folder may be in a repository. It runs nothing, so a workspace without git costs nothing. */
export async function isUnderGit(path: string): Promise<boolean> {
  let folder = await realpath(path).catch(() => '/');
  while (!existsSync(join(folder, '.git'))) {
    if (folder === dirname(folder)) return false;
    folder = dirname(folder);
  }
  return true;
}
