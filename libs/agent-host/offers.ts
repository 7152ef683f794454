import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { LRUCache } from 'lru-cache';
import { digestOf, sha256Of } from '../contracts/digest.js';
import {
  DecklogError,
  type SeatEquipment,
  type SeatOffer,
  type Workspace,
  type WorkspaceOffer,
} from '../contracts/index.js';
import { GIT_PATIENCE_SECONDS } from './checkouts/host-git.js';
import { requireFolder, type SeatConfig, type WorkspaceConfig } from './config/host-config.js';
import { modelOf, modelsOf, seatLogins } from './config/seat-environment.js';
import { ADAPTERS } from './harnesses/adapters.js';
import { toolsOfSeat } from './harnesses/seat-tools.js';
import { policyOn } from './policy/seat-policy.js';
import type { Supervisor } from './process-tree/open-supervisor.js';
import { Clones } from './remotes/clones.js';
import { REMOTE_PATIENCE_SECONDS } from './remotes/remotes.js';

type Readiness = Pick<Workspace, 'ready' | 'problem' | 'remedy'>;

const READY: Readiness = { ready: true, problem: null, remedy: null };

/** A seat's own executable can be hundreds of megabytes, so it is hashed again only when it has changed. */
const fileDigests = new LRUCache<string, string, string>({
  max: 100,
  fetchMethod: (_version, _stale, { context: path }) => sha256Of(createReadStream(path)),
});

export async function offerSeat(
  seat: SeatConfig,
  hostEnv: NodeJS.ProcessEnv,
  supervisor: Supervisor,
): Promise<SeatOffer> {
  const { id, harness, users, idleStopSeconds } = seat;
  const { containment, isolation } = supervisor;
  const policy = policyOn(isolation, seat.policy);
  const model = modelOf(seat);
  let build: string | null = null;
  let { tools = [] } = seat;
  let logins: string[] = [];
  const readiness = await readinessOf(async () => {
    tools = await toolsOfSeat(seat, hostEnv);
    build = await fileDigest((await ADAPTERS[harness].findEngine(seat.executable, hostEnv)).buildFile);
    logins = seatLogins(seat, hostEnv);
    supervisor.requireIsolation();
  });
  return {
    ...{ id, harness, model, policy: policy.mode, containment, isolation, users, ...readiness },
    ...{ models: modelsOf(seat), thinkingLevels: seat.thinkingLevels ?? [], logins },
    equipment: equipmentOf(seat, tools),
    ...(policy.worktreeMode && { worktreePolicy: policy.worktreeMode }),
    policyModes: policy.modes,
    ...(seat.budget && { budget: seat.budget }),
    engineDigest: digestOf({ harness, build }),
    configDigest: digestOf({ ...seat, model }),
    policyRevision: digestOf(policy).slice(0, 40),
    idleStopSeconds: containment === 'none' ? null : idleStopSeconds,
  };
}

function equipmentOf({ thinking, mcpServers, skills }: SeatConfig, tools: string[]): SeatEquipment {
  return {
    thinking: thinking ?? null,
    tools,
    mcpServers: Object.keys(mcpServers),
    skills: skills.map((folder) => basename(folder)),
  };
}

export async function offerWorkspace(
  workspace: WorkspaceConfig,
  host: string,
  git: Workspace['git'],
  clones: Clones,
): Promise<WorkspaceOffer> {
  const { id, path, users, grants, remote, base, checks, landers, forge } = workspace;
  const readiness = await readinessOf(() => (remote ? clones.require(workspace) : requireFolder(workspace)));
  const worktreeSeconds =
    GIT_PATIENCE_SECONDS + (remote ? REMOTE_PATIENCE_SECONDS : 0) + (workspace.setup?.timeoutSeconds ?? 0);
  // The host's id is mixed in so that the same path on two machines gives two references.
  return {
    id,
    users,
    git,
    worktreeSeconds,
    ...(grants && { grants }),
    ...(remote && { cloned: true }),
    ...(base && { base }),
    ...(checks?.[0] && {
      checks: checks.map(({ command }) => command),
      checkSeconds: checks[0].timeoutSeconds,
    }),
    ...(landers && { landers }),
    ...(forge && { forge: forge.kind }),
    ...readiness,
    sourceRootRef: digestOf({ host, path }).slice(0, 40),
  };
}

async function fileDigest(path: string): Promise<string> {
  try {
    const { size, ctimeMs } = await stat(path);
    return await fileDigests.forceFetch(`${size}:${ctimeMs}:${path}`, { context: path });
  } catch (cause) {
    const remedy = 'Let the user that runs Decklog read it.';
    throw new DecklogError('unavailable', "The harness's program cannot be read.", remedy, { cause });
  }
}

async function readinessOf(check: () => Promise<void>): Promise<Readiness> {
  try {
    await check();
    return READY;
  } catch (error) {
    if (!(error instanceof DecklogError)) throw error;
    return { ready: false, problem: error.message, remedy: error.suggestion ?? null };
  }
}
