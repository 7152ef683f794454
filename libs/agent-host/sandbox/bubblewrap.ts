import { dirname } from 'node:path';
import { isInside } from '../paths.js';
import { ruleFor, type FileRule } from './file-rules.js';

/** What lets root work on files of any owner. The rest, such as mounting, tracing and changing uid, is dropped. */
export const FILE_CAPABILITIES = ['chown', 'dac_override', 'fowner', 'fsetid'];
/** These ask only for root's uid, and no capability. Through `sys`, root could have the kernel run a program outside. */
const KERNEL_SETTINGS = [
  'sys',
  'sysrq-trigger',
  'irq',
  'bus',
  'fs',
  'acpi',
  'scsi',
  'driver',
  'dynamic_debug',
];
const PROXY_SOCKET = '/run/decklog/proxy';

export interface Bubble {
  files: FileRule[];
  /** Second names for its own folders. */
  shortPaths: { own: string; short: string }[];
  cwd: Pick<FileRule, 'path' | 'named'>;
  /** Null for a user namespace, which needs no privilege. Root keeps these capabilities instead. */
  capabilities: string[] | null;
  proxySocket: string | null;
}

/**
 * The options of `bwrap`. The sandbox library would write them, but it lets a write into a hidden folder seem to
 * succeed, shows all that is not named, and plants empty files in the folder that the host was started in.
 */
export function bubblewrapOptions({ files, shortPaths, cwd, capabilities, proxySocket }: Bubble): string[] {
  const mounts = withPins(neededOf(files));
  const user = ['--unshare-user', '--uid', String(process.getuid?.()), '--gid', String(process.getgid?.())];
  const scratch = (path: string): string[] => ['--perms', '1777', '--tmpfs', path];
  const covers = mounts.filter(({ access, isFolder }) => access === 'hide' && isFolder);
  return [
    ...['--new-session', '--unshare-pid', '--unshare-net', '--unshare-ipc', '--cap-drop', 'ALL'],
    ...(capabilities?.flatMap((name) => ['--cap-add', `CAP_${name.toUpperCase()}`]) ?? user),
    ...['--proc', '/proc', '--dev', '/dev', ...['/dev/shm', '/tmp', '/var/tmp'].flatMap(scratch)],
    ...(process.getuid?.() === 0 ? KERNEL_SETTINGS : []).flatMap((name) => [
      '--ro-bind-try',
      `/proc/${name}`,
      `/proc/${name}`,
    ]),
    // Left to itself, bwrap would make the folders above a mount for its own account alone.
    ...mounts.flatMap((rule) => ['--dir', dirname(rule.path), ...mountOf(rule)]),
    ...linksOf(files, cwd).flatMap(({ path, named }) => ['--dir', dirname(named), '--symlink', path, named]),
    ...shortPaths.flatMap(({ own, short }) => ['--dir', dirname(short), '--bind', own, short]),
    ...(proxySocket ? ['--dir', dirname(PROXY_SOCKET), '--ro-bind', proxySocket, PROXY_SOCKET] : []),
    ...['/', ...covers.map(({ path }) => path)].flatMap((path) => ['--remount-ro', path]),
    ...['--chdir', cwd.path, '--'],
  ];
}

/**
 * The sandbox has a loopback of its own and no other network. This script leads one port there to the host's proxy,
 * and each of `forwarded` through that to the same port of the host. It then becomes its arguments.
 */
export function bridgeScript(
  socat: string,
  port: number,
  forwarded: { host: string; port: number }[],
): string {
  const bridge = (from: number, to: string): string =>
    `(${socat} -b 65536 TCP4-LISTEN:${from},bind=127.0.0.1,fork,reuseaddr,nodelay,backlog=512 ${to} >/dev/null 2>&1 &)`;
  return [
    bridge(port, `UNIX-CONNECT:${PROXY_SOCKET}`),
    ...forwarded.map((to) =>
      bridge(to.port, `PROXY:127.0.0.1:${to.host}:${to.port},proxyport=${port},nodelay`),
    ),
    // The second line counts the sockets that listen. A program that connected sooner would be refused.
    'listening() { read -r _; read -r _ _ DECKLOG_COUNT _; [ $DECKLOG_COUNT -gt $1 ]; } </proc/net/sockstat',
    `until listening ${forwarded.length} || [ $((DECKLOG_TRIES += 1)) -gt 2000 ]; do sleep 0.002; done`,
    'exec "$@"',
  ].join('\n');
}

function mountOf({ path, access, isFolder }: FileRule): string[] {
  if (access !== 'hide') return [access === 'write' ? '--bind' : '--ro-bind', path, path];
  return isFolder ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
}

/** Each mount takes time, so those that would change nothing are left out. */
function neededOf(files: FileRule[]): FileRule[] {
  return files.filter(
    (rule) =>
      rule.path !== '/' &&
      rule === ruleFor(files, rule.path) &&
      rule.access !== (ruleFor(files, dirname(rule.path))?.access ?? bareAccess(rule)),
  );
}

/** The sandbox's own `/tmp` would take a write to a hidden folder there, and lose it. */
function bareAccess({ path }: FileRule): string {
  return isInside('/tmp', path) && path !== '/tmp' ? 'scratch' : 'hide';
}

/** A mount point cannot be renamed. Were `.git` not one, a new one could take its place, with other hooks. */
function withPins(mounts: FileRule[]): FileRule[] {
  const pinned: FileRule[] = [];
  const pin = (path: string): void => {
    const around = ruleFor(pinned, path);
    if (around?.access !== 'write' || around.path === path) return;
    pin(dirname(path));
    pinned.push({ ...around, path });
  };
  for (const rule of mounts) {
    pin(dirname(rule.path));
    pinned.push(rule);
  }
  return pinned;
}

/** A path that was given through a link, as `/bin` often is, needs that link where it cannot be seen. */
function linksOf(files: FileRule[], cwd: Bubble['cwd']): Bubble['cwd'][] {
  const links = [...files.filter(({ access }) => access !== 'hide'), cwd].filter(
    ({ path, named }) => named !== path && (ruleFor(files, named)?.access ?? 'hide') === 'hide',
  );
  const byName = [...new Map(links.map((rule) => [rule.named, rule])).values()];
  return byName.filter(
    (rule) => !byName.some((other) => other !== rule && isInside(other.named, rule.named)),
  );
}
