import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DecklogError, type Inventory, type Seat, type Workspace } from '../../contracts/index.js';
import { openLaunchSite } from '../process-tree/open-supervisor.js';
import {
  CONTAINMENT_REMEDIES,
  probeConfinement,
  type ConfinementWishes,
  type ProbeResult,
} from '../process-tree/probe-confinement.js';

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
export async function diagnose(
  inventory: Inventory,
  { containment, runAs, env = process.env }: Partial<ConfinementWishes> = {},
): Promise<Finding[]> {
  return [...offerFindings(inventory), ...(await confinementFindings({ containment, runAs, env }))];
}

/** Goes by what a server lists. Its seats may be on several hosts, each confined in its own way. */
export function diagnoseServer(url: string, offers: Offers): Finding[] {
  const { seats } = offers;
  const ok = seats.length > 0;
  const remedy = ok
    ? 'To check this shell and its flags instead, or to see why containment is no stronger, add --local.'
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
    ...seats.map((seat) =>
      readiness(`seat ${seat.id}`, seat, `${seat.harness}, ${seat.model}, policy ${seat.policy}`),
    ),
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

async function confinementFindings(wishes: ConfinementWishes): Promise<Finding[]> {
  const stateDir = await mkdtemp(join(tmpdir(), 'decklog-doctor-'));
  try {
    const probed = await probeConfinement(await openLaunchSite({ ...wishes, stateDir, hidden: [] }), wishes);
    return [
      containmentFinding(probed.confinement.containment, probed.rejected),
      isolationFinding(probed.isolation, probed.namespaceProblem, process.getuid?.() === 0),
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

function isolationFinding(
  isolation: Seat['isolation'],
  namespaceProblem?: ProbeResult['namespaceProblem'],
  isRoot = false,
): Finding {
  const subject = 'isolation';
  switch (isolation) {
    case 'sandbox':
      return { subject, ok: true, detail: 'sandbox: agents can change only their own files', remedy: null };
    case 'other-user':
      return {
        subject,
        ok: true,
        detail: 'other-user: agents run under an account of their own',
        remedy: null,
      };
    case 'mount-namespace':
      return {
        subject,
        ok: true,
        detail: "mount-namespace: Decklog's data and saved tokens are hidden from agents",
        remedy: isRoot ? 'Agents run as root and can change system files: set runAs in decklog.yaml.' : null,
      };
    case 'unisolated':
      return {
        subject,
        ok: false,
        detail: `unisolated: an agent can read Decklog's data and tokens (${namespaceProblem ?? 'no namespaces'})`,
        remedy:
          'On Linux, allow this user to create user namespaces, or start as root with runAs in decklog.yaml.',
      };
  }
}
