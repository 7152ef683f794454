import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, realpath, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { DecklogError, type Host, type HostServer, type RunAddress } from '../contracts/index.js';
import { within } from '../contracts/outages.js';
import { Checkouts } from './checkouts/checkouts.js';
import { FileFinder } from './checkouts/file-finder.js';
import { CheckRunner } from './checks/check-runner.js';
import type { HostConfig, WorkspaceConfig } from './config/host-config.js';
import { Reloader } from './config/reload.js';
import { seatSecrets } from './config/seat-environment.js';
import { workspaceSecrets } from './config/workspace-secrets.js';
import { ADAPTERS } from './harnesses/adapters.js';
import { withFetchedTools } from './harnesses/installed-files.js';
import type { HostContext } from './host-context.js';
import { isUuid } from './ids.js';
import { Lander } from './landing/lander.js';
import { Pusher } from './landing/push.js';
import { Outbox } from './observations/outbox.js';
import { SecretMask } from './observations/secret-mask.js';
import { offerSeat, offerWorkspace } from './offers.js';
import { eraseFolder } from './paths.js';
import { openSupervisor } from './process-tree/open-supervisor.js';
import { wishesOf } from './process-tree/probe.js';
import { Clones } from './remotes/clones.js';
import { findOrigin } from './remotes/origin.js';
import { Remotes } from './remotes/remotes.js';
import { NativeSessions } from './runs/native-sessions.js';
import { RunEffects } from './runs/run-effects.js';
import { cacheFolder, removeCache, removeUnusedCaches } from './sandbox/toolchains.js';

export { FileSection, setting } from './config/config-sections.js';
export { differences } from './config/reload.js';
export { findFile } from './config/load-host-config.js';
export { isInside, physicalPath } from './paths.js';
export { Locks } from './locks.js';
export { hasCode } from './process-tree/process-table.js';
export type { HostConfig, SeatConfig, WorkspaceConfig } from './config/host-config.js';
export { loadHostConfig } from './config/load-host-config.js';
export { diagnose, type Finding } from './doctor/diagnose.js';
export { withGapsFilled } from './history/history-reader.js';
export { priceOf } from './harnesses/pi/catalogue.js';
export { readShell } from './policy/command-rules.js';
export { readJsonLines } from './json-lines.js';
export { CallSocket, errorOf, Failure, LinkLost } from './uplink/call-socket.js';
export { Uplink, type UplinkOptions } from './uplink/uplink.js';

/** A stopped run is remembered for a late start or another force-stop. `notAfter` covers a later start. */
const MAX_STOPPED_RUNS = 2000;
const LISTING_PATIENCE_MS = 2000;
const DAY_MS = 24 * 60 * 60 * 1000;

export interface HostOptions extends Omit<HostContext, 'mask' | 'supervisor'> {
  config: HostConfig;
  /** Gives the settings as they are now, for a reload. */
  reread?: () => Promise<HostConfig>;
}

/** A host that runs harnesses on this machine. */
export async function openHost({ config, reread, ...options }: HostOptions): Promise<Host> {
  const [env, { hidden }] = [withFetchedTools(options.env), options];
  await mkdir(options.dataDir, { recursive: true, mode: 0o711 });
  const dataDir = await realpath(options.dataDir);
  const [id, incarnation] = [await loadHostId(dataDir), randomUUID()];
  const guarded: Record<'settings' | 'workspaces', string[]> = { settings: [], workspaces: [] };
  const mask = new SecretMask([]);
  protect(config, guarded, mask, env);
  const supervisor = await openSupervisor({
    stateDir: join(dataDir, 'cohorts'),
    hidden: [...hidden, dataDir],
    private: [config.worktrees],
    ...guarded,
    ...wishesOf(config, env),
  });
  const tidying = setInterval(() => void removeUnusedCaches(dataDir), DAY_MS).unref();
  void removeUnusedCaches(dataDir);
  const context: HostContext = { ...options, env, dataDir, mask, supervisor };
  const sessions = new NativeSessions(join(dataDir, 'sessions'));
  const checkouts = new Checkouts(config, context);
  await checkouts.guards.recover();
  const remotes = new Remotes(context, checkouts);
  await remotes.recover();
  const clones = new Clones(context, checkouts, remotes);
  const checks = new CheckRunner(checkouts, context, incarnation);
  const lander = new Lander(checkouts, checks, new Pusher(checkouts, remotes), context);
  const files = new FileFinder((checkout) => checkouts.listFiles(checkout), mask);
  const reloader = new Reloader(config, reread ?? (() => Promise.resolve(config)));
  const offered = (): WorkspaceConfig[] => config.workspaces.filter(({ isRetired }) => !isRetired);
  const live = new Map<string, RunEffects>();
  const stopped = new LRUCache<string, RunEffects>({ max: MAX_STOPPED_RUNS });
  let server: HostServer | undefined;
  let isClosed = false;

  const isRunning = (conversation: string): boolean =>
    [...live.values()].some((run) => run.isRunning(conversation));

  function openRun({ conversation, execution }: RunAddress): RunEffects {
    if (!server) throw new Error('The host was given an effect before it was connected to a server');
    const log = context.log.child({ conversation, execution });
    const outbox = new Outbox({ conversation, execution, incarnation }, server, log);
    const run = new RunEffects(
      config,
      outbox,
      { ...context, sessions, checkouts, remotes, checks, server, log },
      () => {
        live.delete(execution);
        stopped.set(execution, run);
      },
    );
    live.set(execution, run);
    return run;
  }

  return {
    id,
    incarnation,
    connect(to) {
      server = to;
      for (const workspace of config.workspaces) void clones.keep(workspace);
    },
    async reload() {
      const outcome = await reloader.reload((workspace) =>
        [...live.values()].some((run) => run.worksIn(workspace)),
      );
      protect(config, guarded, mask, env);
      await Promise.all([...live.values()].map((run) => run.followSeat()));
      for (const workspace of offered()) void clones.keep(workspace);
      return outcome;
    },
    inventory: async () => ({
      seats: await Promise.all(config.seats.map((seat) => offerSeat(seat, env, supervisor))),
      workspaces: await Promise.all(
        offered().map(async (each) => offerWorkspace(each, id, await checkouts.gitStateOf(each), clones)),
      ),
    }),
    async hasNativeSession(seat, nativeSession) {
      const harness = config.seats.find((each) => each.id === seat)?.harness;
      return harness !== undefined && (await sessions.has(nativeSession, ADAPTERS[harness].history));
    },
    perform(effect) {
      if (!isClosed)
        (live.get(effect.execution) ?? stopped.get(effect.execution) ?? openRun(effect)).perform(effect);
    },
    runCheck: (order) => checks.run(order),
    endCheck: (check) => checks.end(check),
    async checkRef({ workspace, ref }) {
      await findOrigin(await checkouts.requireWorkspace(workspace), ref, remotes);
    },
    readFile: (ref, path) => checkouts.readFile(ref, path),
    readChanges: (order) => checkouts.readChanges(order),
    async takeSnapshot(checkout) {
      const taken = await checkouts.snapshot(checkout, 'after', (notice) => context.log.warn(notice));
      if (!taken) throw new DecklogError('refused', 'The workspace is no longer a git repository.');
      return taken;
    },
    undoTurns: (order) => checkouts.undoTurns(order),
    async listCommands(execution, nativeSession) {
      const listing = live
        .get(execution)
        ?.listCommands()
        ?.catch(() => undefined);
      return (await within(LISTING_PATIENCE_MS, listing)) ?? sessions.keptCommands(nativeSession);
    },
    findFiles: (checkout, query) => files.find(checkout, query),
    inspectWorktree: (checkout) => checkouts.inspectWorktree(checkout),
    async removeWorktree(checkout) {
      const { conversation } = checkout;
      await checkouts.removeWorktree(checkout, () => isRunning(conversation));
      await removeCache(cacheFolder(dataDir, conversation));
    },
    snapshotWorktree: (place) =>
      checkouts.snapshot({ ...place, worktree: true }, 'after', () => undefined).catch(() => null),
    prepareLanding: (order) => lander.prepare(order),
    checkLanding: (order) => lander.check(order),
    endLandingChecks: (order) => lander.endChecks(order),
    deliverLanding: (order) => lander.deliver(order),
    readPullRequest: async ({ workspace, number }) =>
      remotes.forgeOf(await checkouts.requireWorkspace(workspace)).read(number),
    async dropWorktree(order) {
      // Its task may be running one.
      await checks.endIn(order.conversation);
      await lander.drop(order, () => isRunning(order.conversation));
    },
    async erase({ conversations, checks: ordered }) {
      for (const check of ordered) await checks.end(check);
      for (const { runs, ...checkout } of conversations) {
        for (const { execution } of runs) await live.get(execution)?.close();
        for (const { nativeSession } of runs) await sessions.erase(nativeSession);
        await eraseFolder(cacheFolder(dataDir, checkout.conversation));
        await checkouts.erase(checkout);
        await lander.erase(checkout);
        const workspace = config.workspaces.find(({ id }) => id === checkout.workspace);
        if (workspace) await clones.prune(workspace, checkout.conversation);
      }
    },

    async close() {
      isClosed = true;
      clearInterval(tidying);
      remotes.close();
      await Promise.all([...live.values(), ...stopped.values(), checks].map((work) => work.close()));
      await checkouts.close();
    },
  };
}

/** Adds to what the sandbox hides, and to what is masked. Nothing is taken away, since an agent may have seen it. */
function protect(
  { file, seats, workspaces }: HostConfig,
  guarded: Record<'settings' | 'workspaces', string[]>,
  mask: SecretMask,
  env: NodeJS.ProcessEnv,
): void {
  const add = (list: string[], paths: (string | undefined)[]): void => {
    for (const path of paths) if (path && !list.includes(path)) list.push(path);
  };
  // The host acts on each of these outside the sandbox.
  add(guarded.settings, [
    file,
    env.GOOGLE_APPLICATION_CREDENTIALS,
    ...seats.map(({ customModels }) => customModels?.file),
  ]);
  add(
    guarded.workspaces,
    workspaces.map(({ path }) => path),
  );
  // Those of every seat: one agent may have written its key into a file that another agent, or a check, prints.
  mask.add([
    ...seats.flatMap((seat) => seatSecrets(seat, env)),
    ...workspaces.flatMap((each) => workspaceSecrets(each, env)),
  ]);
}

/** Conversations name their host by this id, so a damaged one is never replaced in silence. */
export async function loadHostId(dataDir: string): Promise<string> {
  const file = join(dataDir, 'host-id');
  if (!existsSync(file)) {
    await writeFile(`${file}.new`, `${randomUUID()}\n`, { flush: true });
    await rename(`${file}.new`, file);
  }
  const id = (await readFile(file, 'utf8')).trim();
  if (isUuid(id)) return id;
  const remedy =
    'Restore it from a backup, or delete it to make this a new host, which resumes no conversation.';
  throw new DecklogError('invalid_input', `${file} does not hold a host id.`, remedy);
}
export { isUuid } from './ids.js';
