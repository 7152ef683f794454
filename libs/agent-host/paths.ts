import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { readlink, realpath, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';

/** Linux's own limit. */
const MAX_SYMLINKS = 40;

export function resolvePath(base: string, path: string): string {
  return resolve(base, path.replace(/^~(?=\/|$)/, homedir));
}

/** Go leaves its folders read-only, and nothing in such a folder can be removed. */
export async function eraseFolder(folder: string): Promise<void> {
  await new Promise((done) => execFile('/bin/chmod', ['-R', 'u+rwX', folder], done));
  await rm(folder, { recursive: true, force: true });
}

const UNRESOLVED = /^(?!\/)|\/\.{0,2}(\/|$)/;

/** True for the folder itself too. Both paths are absolute, and are compared as text. */
export function isInside(folder: string, path: string): boolean {
  return asFolder(path).startsWith(asFolder(folder));
}

/** To plan one sandbox takes thousands of these, and few paths need resolving. */
function asFolder(path: string): string {
  return UNRESOLVED.test(path) ? join(resolve(path), sep) : path + sep;
}

/**
 * Where the kernel would arrive by an absolute path. Unlike `realpath`, it also answers for a file that
 * does not exist yet and for a dangling symlink, through which a write creates the target.
 */
export async function physicalPath(path: string): Promise<string> {
  const ahead = path.split(sep);
  let reached: string = sep;
  let links = 0;
  for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
    const next = join(reached, name);
    const target = await readlink(next).catch(() => null);
    if (target === null) {
      // Gives the stored spelling where the file system ignores case.
      reached = await realpath(next).catch(() => next);
    } else {
      if (++links > MAX_SYMLINKS) throw new Error(`${path} has a loop of symbolic links`);
      reached = isAbsolute(target) ? sep : dirname(next);
      ahead.unshift(...target.split(sep));
    }
  }
  return reached;
}

/**
 * Whether a workspace holds `path` only because it spans the home folder, where programs keep their
 * settings and secrets under dotted names and, on macOS, in Library. Both paths are physical.
 */
export async function isPersonalSetting(workspace: string, path: string): Promise<boolean> {
  const home = await physicalPath(homedir());
  return (
    isInside(workspace, home) && isInside(home, path) && /^(\.|Library(\/|$))/.test(relative(home, path))
  );
}

/** When a file to read is missing, a harness may try the spellings that macOS gives to screenshots. */
export function spellingsOf(path: string, workspace: string): string[] {
  const curly = (text: string): string => text.replaceAll("'", '\u2019');
  const decomposed = path.normalize('NFD');
  const screenshot = path.replace(/ (AM|PM)\./gi, '\u202F$1.');
  const all = [screenshot, path.normalize('NFC'), decomposed, curly(path), curly(decomposed)];
  // One that respells the workspace's own name leads elsewhere, which matters only if something is there.
  return [path, ...all.filter((other) => other.startsWith(workspace) || existsSync(other))];
}
