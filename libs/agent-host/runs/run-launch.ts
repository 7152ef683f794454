import { DecklogError, type HostServer, type StartEffect } from '../../contracts/index.js';
import type { Checkouts } from '../checkouts/checkouts.js';
import type { CheckRunner } from '../checks/check-runner.js';
import { requireFolder, type SeatConfig, type WorkspaceConfig } from '../config/host-config.js';
import { modelsOf, seatEnvironment, spellings } from '../config/seat-environment.js';
import type { RunFolders } from '../harnesses/adapter.js';
import { ADAPTERS } from '../harnesses/adapters.js';
import type { Fields } from '../harnesses/history-format.js';
import { toolsOfSeat } from '../harnesses/seat-tools.js';
import type { HostContext } from '../host-context.js';
import type { OpenCalls } from '../observations/open-calls.js';
import type { Remotes } from '../remotes/remotes.js';
import { cacheFolder, furnishHome } from '../sandbox/toolchains.js';
import type { Connections } from './connections.js';
import { adoptHistory, importedRows, type NativeSessions } from './native-sessions.js';
import type { RunCheckout } from './run-checkout.js';
import type { RunCommands } from './run-commands.js';
import { sandboxSeat } from './seat-sandbox.js';

export interface RunContext extends HostContext {
  sessions: NativeSessions;
  checkouts: Checkouts;
  remotes: Remotes;
  checks: CheckRunner;
  server: HostServer;
}

interface Launching {
  start: StartEffect;
  seat: SeatConfig;
  workspace: WorkspaceConfig;
  model: string;
  checkout: RunCheckout;
  commands: RunCommands;
  connections: Connections;
  calls: OpenCalls;
  isLive: () => boolean;
  /** Told as soon as they exist, since a start that fails later must remove them too. */
  keepFolders: (folders: RunFolders) => void;
}

/** Prepares a run's checkout, folders, history and sandbox, and starts its harness in them. */
export async function launchHarness(
  run: Launching,
  context: RunContext,
): ReturnType<RunContext['supervisor']['launch']> {
  const { start, seat, model, connections, calls } = run;
  const { conversation, nativeSession, resume, cohortRef } = start;
  const adapter = ADAPTERS[seat.harness];
  const engine = await adapter.findEngine(seat.executable, context.env);
  const seatEnv = seatEnvironment(seat, context.env);
  const custom = await seat.customModels?.resolve(context.env);
  context.mask.add(custom?.secrets.flatMap(spellings) ?? []);
  Object.assign(seatEnv, custom?.env);
  context.supervisor.requireIsolation();
  await requireFolder(run.workspace);
  requireWanted(run);
  await run.checkout.prepare();
  const history = historyToAdopt(run, context);
  const folders = await context.sessions.prepareRun(nativeSession, adapter.history, resume && !history);
  run.keepFolders(folders);
  await context.checkouts.passOnGitSettings(run.workspace.id, folders.home);
  const cache = cacheFolder(context.dataDir, conversation);
  await furnishHome(folders.home, cache, context.env);
  const workspace = run.checkout.folder;
  if (history)
    await adoptHistory(history, folders.history, adapter.history, { nativeSession, cwd: workspace });
  const { trustWorkspace, customModels } = seat;
  await run.commands.prepare(workspace, folders.definitions);
  const checkout = await run.checkout.admit();
  const lent = [checkout, run.workspace.sandbox, { readOnly: [folders.attachments, folders.definitions] }];
  const parts = { engine, env: seatEnv, lent, connections, calls };
  const { sandbox, env, modelUrls, mcpServers } = await sandboxSeat(seat, parts, context);
  const own = await adapter.prepare({
    ...{ model, models: modelsOf(seat), modelUrls, customModels },
    equipment: { ...seat, mcpServers, tools: await toolsOfSeat(seat, context.env) },
    ...{ workspace, trustWorkspace, nativeSession, resume, folders, env },
  });
  requireWanted(run);
  return context.supervisor.launch({
    cohortRef,
    command: engine.command,
    args: [...engine.args, ...own.args],
    cwd: workspace,
    env: { ...env, ...own.env, HOME: folders.home, TMPDIR: folders.temporary },
    ownFolders: Object.values({ ...folders, cache }),
    sandbox,
  });
}

function historyToAdopt(
  { start, seat }: Launching,
  { sessions, server }: RunContext,
): AsyncIterable<Fields> | undefined {
  const { history, fork, resume } = start;
  if (resume && fork?.memory) return sessions.rowsFor(fork.memory, ADAPTERS[seat.harness].history);
  return history && importedRows(history, server);
}

function requireWanted({ start, isLive }: Launching): void {
  if (isLive() && Date.now() <= Date.parse(start.notAfter)) return;
  const remedy = 'Try again, and check that the clocks of the server and the host agree.';
  throw new DecklogError('refused', 'The time allowed for the start has passed.', remedy);
}
