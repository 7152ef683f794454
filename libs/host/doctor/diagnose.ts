import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DecklogError, type Inventory, type Workspace } from '../../contracts/index.js';
import { openLaunchSite } from '../cohort/open-supervisor.js';
import {
  CONTAINMENT_REMEDIES,
  probeConfinement,
  type ConfinementWishes,
  type ProbeResult,
} from '../cohort/probe-confinement.js';

export interface Finding {
  subject: string;
  ok: boolean;
  detail: string;
  /** Also set on a finding that is fine but could be better. */
  remedy: string | null;
}

/** Tries containment in a scratch folder, so it is safe beside a running server. */
export async function diagnose(
  { seats, workspaces }: Inventory,
  { containment, runAs, env = process.env }: Partial<ConfinementWishes> = {},
): Promise<Finding[]> {
  return [
    ...seats.map((seat) =>
      readiness(`seat ${seat.id}`, seat, `${seat.harness}, ${seat.model}, policy ${seat.policy}`),
    ),
    ...workspaces.map((workspace) => readiness(`workspace ${workspace.id}`, workspace, 'ready')),
    ...(await confinementFindings({ containment, runAs, env })),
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
    return [containmentFinding(probed), isolationFinding(probed)];
  } catch (error) {
    if (!(error instanceof DecklogError)) throw error;
    return [{ subject: 'containment', ok: false, detail: error.message, remedy: error.suggestion ?? null }];
  } finally {
    await rm(stateDir, { recursive: true, force: true });
  }
}

function containmentFinding({ confinement: { containment }, rejected }: ProbeResult): Finding {
  const ok = containment !== 'none';
  const nextStronger = rejected.at(-1)?.containment;
  const reasons = rejected.map((attempt) => `; not ${attempt.containment}: ${attempt.problem}`).join('');
  const remedy = nextStronger ? CONTAINMENT_REMEDIES[nextStronger] : 'Remove containment from decklog.yaml.';
  return {
    subject: 'containment',
    ok,
    detail: `${containment}: a stop ${ok ? 'can' : 'cannot'} be proved${reasons}`,
    remedy: ok ? null : remedy,
  };
}

function isolationFinding({ isolation, namespaceProblem }: ProbeResult): Finding {
  const subject = 'isolation';
  switch (isolation) {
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
        remedy:
          process.getuid?.() === 0
            ? 'Agents run as root and can change system files: set runAs in decklog.yaml.'
            : null,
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
