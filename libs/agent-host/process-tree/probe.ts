import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { DecklogError, type Seat } from '../../contracts/index.js';
import type { HostConfig } from '../config/host-config.js';
import { enableLimits, findCgroupHome } from './cgroup.js';
import { endTree } from './end.js';
import type { Confinement } from './launch-command.js';
import { launchTree, type LaunchSite } from './launch.js';
import { findAccount } from './own-folders.js';
import { toolFinder } from './system-tools.js';

export interface ConfinementWishes {
  containment?: Seat['containment'];
  runAs?: string;
  sandbox?: 'off';
  /** Whether any seat or workspace caps memory or processes. */
  hasLimits?: boolean;
  /** The host's environment, for its PATH. */
  env: Record<string, string | undefined>;
}

export interface ProbeResult {
  confinement: Confinement;
  isolation: Seat['isolation'];
  /** The stronger containments that were tried in vain, strongest first. */
  rejected: { containment: Seat['containment']; problem: string }[];
  /** Null if there is a sandbox, or none is wanted. */
  sandboxProblem: string | null;
}

const STRONGEST_FIRST = ['cgroup', 'pid-namespace', 'subreaper', 'none'] as const;

export const CONTAINMENT_REMEDIES: Record<Seat['containment'], string> = {
  cgroup:
    'Give Decklog a writable cgroup v2 group on Linux 5.14 or later, as Delegate=yes does in a systemd unit.',
  'pid-namespace': 'Install util-linux 2.36 or later, and allow this user to create user namespaces.',
  subreaper:
    "On Linux, install a tini that has the -s option, such as Debian's. Other systems cannot prove a stop.",
  none: 'Decklog needs /bin/sh, sleep and a data folder that it can write.',
};

export function wishesOf(config: Partial<HostConfig>, env: NodeJS.ProcessEnv): ConfinementWishes {
  const { containment, runAs, sandbox, seats = [], workspaces = [] } = config;
  const hasLimits = [...seats, ...workspaces].some(
    (each) => each.sandbox?.memoryMb ?? each.sandbox?.processes,
  );
  return { containment, runAs, sandbox, hasLimits, env };
}

export function sandboxRemedy(problem: string): string {
  return problem.endsWith('is not installed')
    ? 'Run "sudo apt-get install bubblewrap socat", or the like for your system.'
    : 'Let this user make user namespaces: on Ubuntu, "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0".';
}

// These run as the agent would, with the note of its own process tree and the host's pid as arguments.
const CHECK_FOLDERS = 'if [ -r "$1" ]; then echo "the hidden folders can be read" >&2; exit 1; fi';
const CHECK_COVER = `${CHECK_FOLDERS}
  if (: <"/proc/$2/environ") 2>/dev/null; then echo "the host's environment can be read" >&2; exit 1; fi`;

/** Finds what works by launching and ending a real process tree in each way. */
export async function probeConfinement(site: LaunchSite, wishes: ConfinementWishes): Promise<ProbeResult> {
  const { isolated, ...isolation } = await probeIsolation(site, wishes);
  const rejected: ProbeResult['rejected'] = [];
  for (const containment of wishes.containment ? [wishes.containment] : STRONGEST_FIRST) {
    try {
      if (containment !== 'none') requireLinux();
      if (containment === 'subreaper') requireSubreaping(isolated.tool('tini'));
      if (containment === 'pid-namespace' && !isolated.namespaces)
        throw new Error('no namespace can be made');
      const cgroupHome = containment === 'cgroup' ? findCgroupHome() : null;
      const confinement = { ...isolated, containment, cgroupHome };
      await rehearse(site, confinement, ':');
      if (cgroupHome && wishes.hasLimits) confinement.hasControllers = enableLimits(cgroupHome);
      return { confinement, rejected, ...isolation };
    } catch (error) {
      rejected.push({ containment, problem: (error as Error).message });
    }
  }
  const containment = wishes.containment ?? 'none';
  const otherwise = wishes.containment
    ? ' Or remove containment from decklog.yaml, to get the strongest that works.'
    : '';
  throw new DecklogError(
    'unavailable',
    `The containment "${containment}" does not work here: ${rejected.at(-1)?.problem ?? ''}`,
    CONTAINMENT_REMEDIES[containment] + otherwise,
  );
}

async function probeIsolation(
  site: LaunchSite,
  { runAs, sandbox, env }: ConfinementWishes,
): Promise<{ isolated: Confinement } & Pick<ProbeResult, 'isolation' | 'sandboxProblem'>> {
  const tool = await toolFinder(site.files.workspaces, env.PATH);
  const account = runAs === undefined ? null : await findAccount(runAs, tool);
  const bare: Confinement = {
    ...{ containment: 'none', isSandboxed: false, namespaces: null, account, tool },
    ...{ cgroupHome: null, hasControllers: false },
  };
  const isLinux = process.platform === 'linux';
  const ways: Confinement['namespaces'][] = [];
  if (isLinux && process.getuid?.() === 0) ways.push('as-root');
  // A user namespace made without privileges holds one uid, and so no second account.
  if (isLinux && !account) ways.push('in-user-namespace');

  let sandboxProblem: string | null = null;
  for (const namespaces of sandbox === 'off' ? [] : isLinux ? ways : [null]) {
    try {
      if (isLinux) tool('socat');
      const isolated = { ...bare, namespaces, isSandboxed: true };
      await rehearse(site, isolated, CHECK_FOLDERS);
      return { isolated, isolation: 'sandbox', sandboxProblem: null };
    } catch (error) {
      sandboxProblem ??= (error as Error).message;
    }
  }
  for (const namespaces of [...ways, ...(account ? [null] : [])]) {
    try {
      const isolated = { ...bare, namespaces };
      await rehearse(site, isolated, CHECK_COVER);
      return { isolated, isolation: account ? 'other-user' : 'mount-namespace', sandboxProblem };
    } catch (error) {
      if (namespaces) continue;
      throw new DecklogError(
        'unavailable',
        `Agents cannot run as "${runAs}": ${(error as Error).message}`,
        'Install util-linux and leave Decklog the right to change uid, or remove runAs from decklog.yaml.',
      );
    }
  }
  return { isolated: bare, isolation: 'unisolated', sandboxProblem };
}

async function rehearse(site: LaunchSite, confinement: Confinement, script: string): Promise<void> {
  const cohortRef = `probe-${randomUUID()}`;
  const args = ['-c', script, 'probe', site.notes.pathOf(cohortRef), String(process.pid)];
  let proved: boolean;
  try {
    const spec = { cohortRef, command: '/bin/sh', args, cwd: '/', env: {}, ownFolders: [], sandbox: {} };
    const { stdout, stderr, exited } = await launchTree(site, confinement, spec);
    const [complaint, exit] = await Promise.all([text(stderr), exited, text(stdout)]);
    if (exit !== 'exit code 0') throw new Error(complaint.trim() || `a trial ended with ${exit}`);
  } finally {
    proved = (await endTree(site.notes, cohortRef, site.space)).membershipComplete;
    await site.notes.remove(cohortRef);
  }
  if (!proved && confinement.containment !== 'none') throw new Error('a trial stop could not be proved');
}

function requireLinux(): void {
  if (process.platform !== 'linux') throw new Error('it needs Linux');
}

/** A tini that was compiled against old kernel headers cannot be a subreaper. */
function requireSubreaping(tini: string): void {
  if (spawnSync(tini, ['-s', '--', '/bin/sh', '-c', ':'], { env: {} }).status === 0) return;
  throw new Error(`${tini} does not work with the -s option`);
}
