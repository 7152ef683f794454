import { relative } from 'node:path';
import type { Seat } from '../../contracts/index.js';
import type { CgroupHome } from './cgroup.js';
import type { Cover } from './hidden-folders.js';
import type { Account } from './other-user.js';
import type { ShortPaths } from './short-paths.js';
import type { LaunchSpec } from './supervisor.js';
import type { ToolFinder } from './system-tools.js';

/** How this machine confines a program. */
export interface Confinement {
  containment: Seat['containment'];
  /** By what right namespaces are made, if they can be. */
  namespaces: 'as-root' | 'in-user-namespace' | null;
  account: Account | null;
  cgroupHome: CgroupHome | null;
  tool: ToolFinder;
}

// The shells below wait at a gate, a descriptor on which they write a line and then read one. If the host
// dies before it has noted them and opened the gates, they read an end of file and exit.
export const RUNNER_GATE = 3;
export const SUBREAPER_GATE = 4;

/** What lets root work on files of any owner. The rest, such as mounting, tracing and changing uid, is dropped. */
const FILE_CAPABILITIES = '-all,+chown,+dac_override,+fowner,+fsetid';

/** A chain of programs, each of which starts the next. The environment goes by inheritance, never in arguments. */
export function launchCommand(
  confinement: Confinement,
  spec: LaunchSpec,
  covers: Cover[],
  short: ShortPaths,
): string[] {
  const { containment, namespaces, tool } = confinement;
  return [
    ...(containment === 'subreaper' ? underSubreaper(tool) : []),
    ...(namespaces ? inNamespaces(confinement) : []),
    ...runner([...(namespaces ? mounts(confinement, covers, short) : []), line('cd', spec.cwd)], tool),
    // In a session of its own, a program's `kill 0` cannot reach the processes that contain it.
    ...(containment === 'none' ? [] : [tool('setsid')]),
    ...withoutPrivileges(confinement),
    spec.command,
    ...spec.args,
  ];
}

/** Runs the program, reports its status, and then stays, with the program's streams closed. */
function runner(preparation: string[], tool: ToolFinder): string[] {
  return shell(
    'set -e',
    ...preparation,
    'set +e; unset OLDPWD; trap : PIPE',
    `${WITH_SIGNALS} /bin/sh -c : 2>/dev/null && set -- ${WITH_SIGNALS} /bin/sh -c 'exec "$@"' sh "$@"`,
    passGate(RUNNER_GATE),
    `("$@") ${RUNNER_GATE}>&-`,
    `echo $? >&${RUNNER_GATE}`,
    LET_GO,
    stay(tool),
  );
}

/** tini never closes what it inherits, so the rest of the chain is forked off before this shell becomes tini. */
function underSubreaper(tool: ToolFinder): string[] {
  const keepTiniAlive = shell(passGate(SUBREAPER_GATE), stay(tool));
  return shell(FORK_REST, LET_GO, `exec ${line(tool('tini'), '-s', '--', ...keepTiniAlive)}`);
}

function inNamespaces({ containment, namespaces, tool }: Confinement): string[] {
  return [
    tool('unshare'),
    ...(namespaces === 'in-user-namespace' ? ['--user', '--map-root-user'] : []),
    '--mount',
    // The first child becomes init. `unshare --fork` would hold the program's streams open while it waits.
    ...(containment === 'pid-namespace' ? ['--pid', ...shell(FORK_REST, LET_GO, 'wait')] : []),
  ];
}

function mounts(
  { containment, cgroupHome, tool }: Confinement,
  covers: Cover[],
  paths: ShortPaths,
): string[] {
  const mount = (...args: string[]): string => line(tool('mount'), '--no-mtab', '--no-canonicalize', ...args);
  return [
    ...(containment === 'pid-namespace'
      ? [mount('-t', 'proc', '-o', 'nosuid,nodev,noexec', 'proc', '/proc')]
      : []),
    // Whoever may create a group may also move out of it.
    ...(cgroupHome ? [mount('-o', 'remount,bind,ro', cgroupHome.mountPoint)] : []),
    ...paths.mounts.map(({ own, short }) => mount('--bind', own, short)),
    ...covers.flatMap(({ folder, kept }) => [
      // The shell stays in the real folder when that is covered, so relative paths still lead into it.
      line('cd', folder),
      mount('-t', 'tmpfs', '-o', 'mode=755,size=1m', 'decklog', folder),
      ...kept.flatMap((own) => [
        `(umask 022; ${line(tool('mkdir'), '-p', own)})`,
        mount('--bind', `./${relative(folder, own)}`, own),
      ]),
      mount('-o', 'remount,bind,ro', folder),
    ]),
  ];
}

function withoutPrivileges({ namespaces, account, tool }: Confinement): string[] {
  const setpriv = (...args: string[]): string[] => [
    tool('setpriv'),
    '--no-new-privs',
    '--inh-caps=-all',
    ...args,
    '--',
  ];
  if (account) return setpriv(`--reuid=${account.uid}`, `--regid=${account.gid}`, '--init-groups');
  if (namespaces === 'as-root') return setpriv(`--bounding-set=${FILE_CAPABILITIES}`);
  if (namespaces === null) return [];
  // A second user namespace restores the user's own ids, and has no rights over the mounts of the first.
  const [uid, gid] = [process.getuid?.(), process.getgid?.()];
  return [tool('unshare'), '--user', `--map-user=${String(uid)}`, `--map-group=${String(gid)}`, '--'];
}

// A shell gives a background job no input unless it is told to.
const FORK_REST = `exec 5<&0; "$@" <&5 5<&- ${SUBREAPER_GATE}>&- &`;
// A background job also ignores two signals, and passes that on. Of the usual tools only GNU env can undo it.
const WITH_SIGNALS = '/usr/bin/env --default-signal=INT,QUIT';
const LET_GO = `exec </dev/null >/dev/null 2>&1 ${RUNNER_GATE}>&- 5<&-`;

function passGate(gate: number): string {
  return `echo >&${gate} && read -r DECKLOG_GATE <&${gate} || exit`;
}

/** A waiting shell reaps orphans, as an init must. The loop outlasts an agent that kills every `sleep`. */
function stay(tool: ToolFinder): string {
  return `while ${line(tool('sleep'), '86400')} || [ $? -gt 128 ]; do :; done`;
}

function shell(...lines: string[]): string[] {
  return ['/bin/sh', '-c', lines.join('\n'), 'decklog-cohort'];
}

function line(...words: string[]): string {
  return words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
}
