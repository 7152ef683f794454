import { accessSync, constants, lstatSync, readdirSync } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isInside } from '../paths.js';
import { toolchainsOf } from './toolchains.js';

/** What one program may do with files, besides reading the system and the toolchains. A missing path is passed over. */
export interface FileAccess {
  write?: string[];
  read?: string[];
  /** Inside `write`. These can be neither changed nor moved. */
  readOnly?: string[];
  /** Inside `write` or `read`. */
  hidden?: string[];
}

/** What holds for every program of a host. */
export interface FileSite {
  /** The host's environment, which names its account's home folder and toolchains. */
  env: NodeJS.ProcessEnv;
  home: string;
  /** Hidden even inside a folder that a program is given. */
  hidden: string[];
  /** Hidden unless a program is given them, or a folder around them. */
  workspaces: string[];
  /** Likewise, and never writable. */
  settings: string[];
}

export type Access = 'write' | 'read' | 'hide';

export interface FileRule {
  /** Physical. */
  path: string;
  /** As it was given, perhaps through a link. */
  named: string;
  access: Access;
  isFolder: boolean;
}

/** The rest is left out, and with it the sockets of the machine's services, which a read-only mount would not close. */
const SYSTEM = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/etc', '/opt', '/sys', '/snap'],
  ...['/nix/store', '/run/current-system', '/home/linuxbrew/.linuxbrew'],
  ...['/var/lib/dpkg', '/var/lib/alternatives', '/var/lib/ca-certificates', '/var/cache/fontconfig'],
];

/** Deep enough for a key in `/opt/SERVICE/FOLDER`. Walking whole toolchains would hold up the first start. */
const OPT_DEPTH = 3;

let systemSecrets: string[] | undefined;
let serviceSecrets: string[] | undefined;

/** Parents come first, and the deepest rule that covers a path decides. What no rule covers is hidden. */
export async function planFiles(site: FileSite, given: FileAccess): Promise<FileRule[]> {
  const { programs, credentials } = await toolchainsOf(site.env, site.home);
  systemSecrets ??= ['/etc', '/usr/local/etc'].flatMap((folder) => secretsIn(folder));
  serviceSecrets ??= secretsIn('/opt', OPT_DEPTH);
  const [home, system, services, toolchains, workspaces, read, write, readOnly, hidden] = await Promise.all([
    rules('hide', [site.home]),
    rules('read', SYSTEM),
    rules('hide', serviceSecrets),
    rules('read', programs),
    rules('hide', [...site.workspaces, ...site.settings]),
    rules('read', given.read),
    rules('write', given.write),
    rules('read', [...(given.readOnly ?? []), ...site.settings]),
    rules('hide', [...site.hidden, ...(given.hidden ?? []), ...credentials, ...systemSecrets]),
  ]);
  const spansHome = ({ path }: FileRule): boolean => home.some((rule) => isInside(path, rule.path));
  // An agent can put a link anywhere in a folder that it writes, and so must not be given where one leads.
  const writable = write.filter((rule) => !spansHome(rule));
  const offLimits = [...workspaces.filter((rule) => !spansHome(rule)), ...writable, ...hidden];
  const granted = [
    ...read.filter((rule) => !liesIn(writable, rule)),
    ...write.filter(({ path, named }) => path === named || !covers(writable, dirname(named))),
  ];
  const inHome = await Promise.all(
    granted.filter(spansHome).map(({ access }) => withoutSettings(access, home[0]?.path ?? '')),
  );
  const lastWins = [
    ...home,
    ...system,
    // A workspace or a toolchain may lie there too.
    ...services.filter(({ path }) => !covers([...granted, ...workspaces, ...toolchains], path)),
    ...workspaces.filter(({ path }) => !covers(granted, path)),
    ...toolchains.filter((rule) => !spansHome(rule) && !liesIn(offLimits, rule)),
    ...inHome.flat(),
    ...granted.filter(({ path }) => path !== home[0]?.path),
    ...readOnly.filter(({ path }) => covers([...writable, ...inHome.flat()], path)),
    ...hidden,
  ];
  return lastWins.sort((one, other) => one.path.length - other.path.length);
}

export function ruleFor(plan: FileRule[], path: string): FileRule | undefined {
  return plan.findLast((rule) => isInside(rule.path, path));
}

function covers(folders: FileRule[], path: string): boolean {
  return folders.some((folder) => isInside(folder.path, path) || isInside(folder.named, path));
}

function liesIn(folders: FileRule[], { path, named }: FileRule): boolean {
  return covers(folders, path) || covers(folders, named);
}

async function rules(access: Access, paths: string[] = []): Promise<FileRule[]> {
  const found = await Promise.allSettled(
    [...new Set(paths)].map(async (named) => {
      // Most are missing, and then fail only once.
      const path = await realpath(named);
      return { path, named, access, isFolder: (await stat(path)).isDirectory() };
    }),
  );
  return found.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
}

/** A home folder is never given whole: programs keep secrets there under dotted names, and run what they find there. */
async function withoutSettings(access: Access, home: string): Promise<FileRule[]> {
  const entries = await readdir(home, { withFileTypes: true });
  const plain = entries.filter((entry) => !entry.isSymbolicLink() && !/^(\.|Library$)/.test(entry.name));
  return rules(
    access,
    plain.map(({ name }) => join(home, name)),
  );
}

/** Such as `/etc/shadow`, or a service's file of keys. Root, or the service's own account, could read them. */
export function secretsIn(path: string, depth = Infinity): string[] {
  try {
    const stats = lstatSync(path);
    if (stats.mode & constants.S_IROTH && !/\/\.env(\.\w+)?$/.test(path))
      return stats.isDirectory() && depth > 0
        ? readdirSync(path).flatMap((name) => secretsIn(`${path}/${name}`, depth - 1))
        : [];
    accessSync(path, constants.R_OK);
    return [path];
  } catch {
    return [];
  }
}
