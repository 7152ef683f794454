import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { DecklogError, type Seat } from '../../contracts/index.js';
import { findCgroupHome } from './cgroup.js';
import { endCohort } from './end-cohort.js';
import { launchCohort, type LaunchSite } from './launch-cohort.js';
import type { Confinement } from './launch-command.js';
import { findAccount } from './other-user.js';
import { toolFinder } from './system-tools.js';

export interface ConfinementWishes {
  containment?: Seat['containment'];
  runAs?: string;
  /** The host's environment, for its PATH. */
  env: Record<string, string | undefined>;
}

export interface ProbeResult {
  confinement: Confinement;
  isolation: Seat['isolation'];
  /** The stronger containments that were tried in vain, strongest first. */
  rejected: { containment: Seat['containment']; problem: string }[];
  /** Why no mount namespace could be made, if so. */
  namespaceProblem: string | null;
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

/** Runs as the agent would, with the note of its own cohort and the host's pid as arguments. */
const CHECK_ISOLATION = `
  if [ -r "$1" ]; then echo "the hidden folders can be read" >&2; exit 1; fi
  if (: <"/proc/$2/environ") 2>/dev/null; then echo "the host's environment can be read" >&2; exit 1; fi`;

/** Finds what works by launching and ending a real cohort in each way. */
export async function probeConfinement(site: LaunchSite, wishes: ConfinementWishes): Promise<ProbeResult> {
  const { isolated, namespaceProblem } = await probeIsolation(site, wishes);
  const isolation = isolated.account ? 'other-user' : isolated.namespaces ? 'mount-namespace' : 'unisolated';
  const rejected: ProbeResult['rejected'] = [];
  for (const containment of wishes.containment ? [wishes.containment] : STRONGEST_FIRST) {
    try {
      if (containment !== 'none') requireLinux();
      if (containment === 'subreaper') requireSubreaping(isolated.tool('tini'));
      if (containment === 'pid-namespace' && namespaceProblem) throw new Error(namespaceProblem);
      const confinement = {
        ...isolated,
        containment,
        cgroupHome: containment === 'cgroup' ? findCgroupHome() : null,
      };
      await rehearse(site, confinement, ':');
      return { confinement, isolation, rejected, namespaceProblem };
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
  { runAs, env }: ConfinementWishes,
): Promise<{ isolated: Confinement; namespaceProblem: string | null }> {
  const tool = toolFinder(env.PATH);
  const account = runAs === undefined ? null : await findAccount(runAs, tool);
  const bare: Confinement = { containment: 'none', namespaces: null, account, cgroupHome: null, tool };
  const ways: Confinement['namespaces'][] = [];
  if (process.getuid?.() === 0) ways.push('as-root');
  // A user namespace made without privileges holds one uid, and so no second account.
  if (!account) ways.push('in-user-namespace');

  let namespaceProblem: string | null = null;
  for (const namespaces of ways) {
    try {
      requireLinux();
      await rehearse(site, { ...bare, namespaces }, CHECK_ISOLATION);
      return { isolated: { ...bare, namespaces }, namespaceProblem: null };
    } catch (error) {
      namespaceProblem ??= (error as Error).message;
    }
  }
  if (runAs !== undefined) {
    await rehearse(site, bare, CHECK_ISOLATION).catch((error: unknown) => {
      throw new DecklogError(
        'unavailable',
        `Agents cannot run as "${runAs}": ${(error as Error).message}`,
        'Install util-linux and leave Decklog the right to change uid, or remove runAs from decklog.yaml.',
      );
    });
  }
  return { isolated: bare, namespaceProblem };
}

async function rehearse(site: LaunchSite, confinement: Confinement, script: string): Promise<void> {
  const cohortRef = `probe-${randomUUID()}`;
  const args = ['-c', script, 'probe', site.notes.pathOf(cohortRef), String(process.pid)];
  let proved: boolean;
  try {
    const spec = { cohortRef, command: '/bin/sh', args, cwd: '/', env: {}, ownFolders: [] };
    const { stdout, stderr, exited } = await launchCohort(site, confinement, spec);
    const [complaint, exit] = await Promise.all([text(stderr), exited, text(stdout)]);
    if (exit !== 'exit code 0') throw new Error(complaint.trim() || `a trial ended with ${exit}`);
  } finally {
    proved = (await endCohort(site.notes, cohortRef, site.space)).membershipComplete;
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
