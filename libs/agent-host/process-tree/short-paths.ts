import { chmod, mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import type { LaunchSpec } from './supervisor.js';

/** Programs such as Chromium, `ssh-agent` and `gpg` make sockets below these, and a socket's path has about 100 bytes. */
const SHORT_NAMES = { HOME: 'home', TMPDIR: 'tmp' };

/** Second names for a program's own folders. Their content stays in the data folder, and is hidden with it. */
export interface ShortPaths {
  /** Holds the names, and nothing else. */
  folder: string | null;
  env: Record<string, string>;
  /** To be mounted in the program's namespace. Without one the names are links. */
  mounts: { own: string; short: string }[];
}

export async function makeShortPaths(
  { env, ownFolders }: LaunchSpec,
  canMount: boolean,
): Promise<ShortPaths> {
  const paths: ShortPaths = { folder: null, env: {}, mounts: [] };
  for (const [variable, name] of Object.entries(SHORT_NAMES)) {
    const own = ownFolders.find((folder) => folder === env[variable]);
    if (!own) continue;
    // Not the host's own TMPDIR, which on macOS takes half of the room.
    paths.folder ??= await mkdtemp('/tmp/decklog-');
    await chmod(paths.folder, 0o711);
    const short = (paths.env[variable] = join(paths.folder, name));
    await (canMount ? mkdir(short) : symlink(own, short));
    if (canMount) paths.mounts.push({ own, short });
  }
  return paths;
}

export async function removeShortPaths(folder: string | null | undefined): Promise<void> {
  if (folder) await rm(folder, { recursive: true, force: true }).catch(() => undefined);
}
