import { relative } from 'node:path';
import type { Seat } from '../../contracts/index.js';
import { FILE_CAPABILITIES } from '../sandbox/bubblewrap.js';
import type { CgroupHome } from './cgroup.js';
import type { Account, Cover } from './own-folders.js';
import type { ToolFinder } from './system-tools.js';

/** How this machine confines a program. */
export interface Confinement {
  containment: Seat['containment'];
  isSandboxed: boolean;
  /** By what right namespaces are made, if they can be. */
  namespaces: 'as-root' | 'in-user-namespace' | null;
  account: Account | null;
  cgroupHome: CgroupHome | null;
  /** Whether a cgroup can cap a tree's memory and processes. */
  hasControllers: boolean;
  tool: ToolFinder;
}

// The shells below wait at a gate, a descriptor on which they write a line and then read one. If the host
// dies before it has noted them and opened the gates, they read an end of file and exit.
export const RUNNER_GATE = 3;
export const SUBREAPER_GATE = 4;

/**
 * A chain of programs, each of which starts the next, to be put before a program's own command. The environment
 * goes by inheritance, never in arguments. The `covers` hide Decklog's data where there is no `sandbox`.
 */
export function launchCommand(
  confinement: Confinement,
  cwd: string,
  covers: Cover[],
  sandbox: string[] | undefined,
): string[] {
  const { containment, namespaces, tool } = confinement;
  const unshares = sandbox ? containment === 'pid-namespace' : namespaces !== null;
  return [
    ...(containment === 'subreaper' ? underSubreaper(tool) : []),
    ...(unshares ? inNamespaces(confinement) : []),
    ...runner([...(unshares ? mounts(confinement, sandbox ? [] : covers) : []), line('cd', cwd)], tool),
    ...(sandbox ?? withoutSandbox(confinement)),
  ];
}

export function becomeAccount({ uid, gid }: Account, tool: ToolFinder): string[] {
  return setpriv(tool, `--reuid=${uid}`, `--regid=${gid}`, '--init-groups');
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

function mounts({ containment, cgroupHome, tool }: Confinement, covers: Cover[]): string[] {
  const mount = (...args: string[]): string => line(tool('mount'), '--no-mtab', '--no-canonicalize', ...args);
  return [
    ...(containment === 'pid-namespace'
      ? [mount('-t', 'proc', '-o', 'nosuid,nodev,noexec', 'proc', '/proc')]
      : []),
    // Whoever may create a group may also move out of it.
    ...(cgroupHome ? [mount('-o', 'remount,bind,ro', cgroupHome.mountPoint)] : []),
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

function withoutSandbox(confinement: Confinement): string[] {
  const { containment, tool } = confinement;
  // In a session of its own, a program's `kill 0` cannot reach the processes that contain it.
  return [...(containment === 'none' ? [] : [tool('setsid')]), ...withoutPrivileges(confinement)];
}

function setpriv(tool: ToolFinder, ...args: string[]): string[] {
  return [tool('setpriv'), '--no-new-privs', '--inh-caps=-all', ...args, '--'];
}

function withoutPrivileges({ namespaces, account, tool }: Confinement): string[] {
  if (account) return becomeAccount(account, tool);
  if (namespaces === 'as-root') return setpriv(tool, `--bounding-set=-all,+${FILE_CAPABILITIES.join(',+')}`);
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
  return ['/bin/sh', '-c', lines.join('\n'), 'decklog-tree'];
}

function line(...words: string[]): string {
  return words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
}
