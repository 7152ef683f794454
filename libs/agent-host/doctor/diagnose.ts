import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DecklogError, type Inventory, type Seat, type Workspace } from '../../contracts/index.js';
import type { HostConfig } from '../config/host-config.js';
import { openLaunchSite } from '../process-tree/open-supervisor.js';
import {
  CONTAINMENT_REMEDIES,
  probeConfinement,
  sandboxRemedy,
  wishesOf,
  type ProbeResult,
} from '../process-tree/probe.js';

export interface Finding {
  subject: string;
  ok: boolean;
  detail: string;
  /** Also set on a finding that is fine but could be better. */
  remedy: string | null;
}

interface Offers {
  seats: Seat[];
  workspaces: Workspace[];
}

/** Tries containment in a scratch folder, so it is safe beside a running server. */
export async function diagnose(inventory: Inventory, config: Partial<HostConfig> = {}): Promise<Finding[]> {
  return [...offerFindings(inventory), ...(await confinementFindings(config))];
}

/** Goes by what a server lists. Its seats may be on several hosts, each confined in its own way. */
export function diagnoseServer(url: string, offers: Offers): Finding[] {
  const { seats } = offers;
  const ok = seats.length > 0;
  const remedy = ok
    ? 'To check this shell and its flags instead, or to see why containment or isolation is no stronger, add --local.'
    : 'Start "decklog host", or ask an admin for a seat.';
  const detail = `running at ${url}${ok ? '' : ', with no seat for you'}`;
  return [
    { subject: 'server', ok, detail, remedy },
    ...offerFindings(offers),
    ...[...new Set(seats.map((seat) => seat.containment))].map((kind) => containmentFinding(kind, [])),
    ...[...new Set(seats.map((seat) => seat.isolation))].map((kind) => isolationFinding(kind)),
  ];
}

function offerFindings({ seats, workspaces }: Offers): Finding[] {
  return [
    ...seats.map((seat) => {
      const login = seat.logins?.length ? `, logs in with ${seat.logins.join(' and ')}` : '';
      return readiness(
        `seat ${seat.id}`,
        seat,
        `${seat.harness}, ${seat.model}, policy ${seat.policy}${login}`,
      );
    }),
    ...workspaces.map((workspace) => readiness(`workspace ${workspace.id}`, workspace, 'ready')),
  ];
}

function readiness(
  subject: string,
  { ready, problem, remedy }: Omit<Workspace, 'git'>,
  fine: string,
): Finding {
  return { subject, ok: ready, detail: problem ?? fine, remedy };
}

async function confinementFindings(config: Partial<HostConfig>): Promise<Finding[]> {
  const wishes = wishesOf(config, process.env);
  const workspaces = config.workspaces?.map(({ path }) => path);
  const stateDir = await mkdtemp(join(tmpdir(), 'decklog-doctor-'));
  try {
    const probed = await probeConfinement(
      await openLaunchSite({ ...wishes, stateDir, workspaces, hidden: [] }),
      wishes,
    );
    return [
      containmentFinding(probed.confinement.containment, probed.rejected),
      isolationFinding(probed.isolation, probed.sandboxProblem),
      ...(wishes.hasLimits ? [limitsFinding(probed)] : []),
    ];
  } catch (error) {
    if (!(error instanceof DecklogError)) throw error;
    return [{ subject: 'containment', ok: false, detail: error.message, remedy: error.suggestion ?? null }];
  } finally {
    await rm(stateDir, { recursive: true, force: true });
  }
}

function containmentFinding(containment: Seat['containment'], rejected: ProbeResult['rejected']): Finding {
  const ok = containment !== 'none';
  const nextStronger = rejected.at(-1)?.containment;
  const reasons = rejected.map((attempt) => `; not ${attempt.containment}: ${attempt.problem}`).join('');
  const remedy = nextStronger
    ? CONTAINMENT_REMEDIES[nextStronger]
    : 'Remove containment from decklog.yaml, if it is set there.';
  return {
    subject: 'containment',
    ok,
    detail: `${containment}: a stop ${ok ? 'can' : 'cannot'} be proved${reasons}`,
    remedy: ok ? null : remedy,
  };
}

const ISOLATIONS: Record<Seat['isolation'], string> = {
  sandbox: 'agents change only their own files, and reach only the hosts that are listed or approved',
  'mount-namespace': "there is no sandbox, and only Decklog's data and saved tokens are hidden from agents",
  'other-user': 'there is no sandbox, and agents run under an account of their own',
  unisolated: "there is no sandbox, and an agent can read Decklog's data and tokens",
};

/** The problem is null where the operator wants no sandbox, and undefined where only the server was asked. */
function isolationFinding(isolation: Seat['isolation'], problem?: string | null): Finding {
  const remedy = problem
    ? sandboxRemedy(problem)
    : 'Remove "sandbox: off" from decklog.yaml, or run "decklog doctor --local" on the host to see what it lacks.';
  return {
    subject: 'isolation',
    ok: isolation !== 'unisolated',
    detail: `${isolation}: ${ISOLATIONS[isolation]}${problem ? ` (${problem})` : ''}`,
    remedy: isolation === 'sandbox' ? null : remedy,
  };
}

function limitsFinding({ isolation, confinement: { hasControllers, account } }: ProbeResult): Finding {
  const subject = 'limits';
  if (isolation !== 'sandbox' || process.platform !== 'linux')
    return { subject, ok: false, detail: 'nothing is capped', remedy: 'Caps need the sandbox, on Linux.' };
  if (hasControllers)
    return { subject, ok: true, detail: 'a cgroup caps each agent as a whole', remedy: null };
  const isRoot = process.getuid?.() === 0 && !account;
  return {
    subject,
    ok: true,
    detail: `memory is capped for each process, and the number of processes is ${isRoot ? 'not capped for root' : 'capped'}`,
    remedy: 'Give Decklog a cgroup v2 group of its own, as Delegate=yes does in a systemd unit.',
  };
}
