import { mkdir, realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { isInside } from '../paths.js';

/** A folder that an agent must not see, and the folders inside it that it must. All paths are physical. */
export interface Cover {
  folder: string;
  kept: string[];
}

export async function planCovers(hidden: string[], ownFolders: string[]): Promise<Cover[]> {
  // One that is missing is made, or what is saved there later would show. One that cannot be made holds nothing.
  const made = await Promise.allSettled(hidden.map(ensureFolder));
  const folders = made.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  // An agent can swap a folder inside its own for a symlink, so only the outermost are followed.
  const own = await Promise.all(outermost(ownFolders.map((folder) => resolve(folder))).map(ensureFolder));
  return outermost(folders).map((folder) => ({
    folder,
    kept: own.filter((path) => path !== folder && isInside(folder, path)),
  }));
}

async function ensureFolder(path: string): Promise<string> {
  await mkdir(path, { recursive: true, mode: 0o700 });
  return realpath(path);
}

function outermost(paths: string[]): string[] {
  return [...new Set(paths)].filter(
    (path) => !paths.some((other) => other !== path && isInside(other, path)),
  );
}
