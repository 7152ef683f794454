import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { createInterface } from 'node:readline';
import type { Duplex, Readable, Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { FileSite } from '../sandbox/file-rules.js';
import { Sandbox, type Limits, type SandboxSpec } from '../sandbox/sandbox.js';
import { createCgroup, limitCgroup, nameCgroup } from './cgroup.js';
import {
  becomeAccount,
  launchCommand,
  RUNNER_GATE,
  SUBREAPER_GATE,
  type Confinement,
} from './launch-command.js';
import type { ProcessSpace, TreeNote, TreeNotes } from './notes.js';
import {
  closeAllButPassages,
  handOver,
  makeShortPaths,
  planCovers,
  removeShortPaths,
  type ShortPaths,
} from './own-folders.js';
import { findProcess, listProcesses, withDescendants } from './process-table.js';

export interface LaunchSpec {
  cohortRef: string;
  /** An absolute path. */
  command: string;
  args: string[];
  cwd: string;
  /** The whole environment: nothing is inherited. A `HOME` or `TMPDIR` among `ownFolders` gets a shorter path. */
  env: Record<string, string>;
  /** Folders that the process must be able to read and write, even if they lie inside a hidden one. */
  ownFolders: string[];
  /** What else it can reach, on a host that has the sandbox. */
  sandbox?: SandboxSpec;
}

export interface Launched {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Resolves when the launched program itself ends, whatever its descendants do, to words such as "exit code 1". */
  exited: Promise<string>;
  /** The same end as a shell's status, or null if the program was killed with its process tree. */
  exitCode: Promise<number | null>;
  sandbox: Sandbox | undefined;
}

const PREPARATION_PATIENCE_MS = 30_000;

export interface LaunchSite {
  notes: TreeNotes;
  space: ProcessSpace;
  /** Decklog's own folders. They are hidden even where there is no sandbox. */
  hidden: string[];
  files: FileSite;
}

/** Starts the shells that contain a program, notes them on disk, and only then lets the program run. */
export async function launchTree(
  site: LaunchSite,
  confinement: Confinement,
  spec: LaunchSpec,
): Promise<Launched> {
  const { account, namespaces, hasControllers, tool } = confinement;
  const short = await makeShortPaths(spec.env, spec.ownFolders);
  let sandbox: Sandbox | undefined;
  try {
    const covers = await planCovers(site.hidden, spec.ownFolders);
    if (account) await handOver(spec.ownFolders, account, tool);
    if (account && !namespaces) for (const cover of covers) await closeAllButPassages(cover);
    sandbox = await openSandbox(site, confinement, spec, short);
    const chain = launchCommand(confinement, spec.cwd, covers, sandbox?.command);
    const limits = (sandbox && spec.sandbox) ?? {};
    const command = [
      ...chain,
      ...(hasControllers ? [] : withRlimits(limits, tool)),
      spec.command,
      ...spec.args,
    ];
    const env = { ...spec.env, ...short.env, ...sandbox?.env };
    const launched = await startBehindGates(command, env, confinement, async (pid) => {
      const note = { shortPaths: short.folder, ...describeTree(pid, site.space, confinement) };
      await site.notes.write(spec.cohortRef, { note });
      if (note.cgroup) await createCgroup(note.cgroup, note.members);
      if (note.cgroup && hasControllers) limitCgroup(note.cgroup, limits);
    });
    return { ...launched, sandbox };
  } catch (error) {
    sandbox?.close();
    await removeShortPaths(short.folder);
    throw error;
  }
}

function openSandbox(
  site: LaunchSite,
  { isSandboxed, namespaces, account, tool }: Confinement,
  { sandbox = {}, ownFolders, cwd }: LaunchSpec,
  { folder, links: shortPaths }: ShortPaths,
): Promise<Sandbox> | undefined {
  if (!isSandboxed) return undefined;
  return Sandbox.open(
    site.files,
    { ...sandbox, write: [...(sandbox.write ?? []), ...ownFolders] },
    {
      ...{ cwd, folder, shortPaths, tool, asRoot: namespaces === 'as-root' },
      account: account && { ...account, command: becomeAccount(account, tool) },
    },
  );
}

/** Weaker than a cgroup's: memory is capped for each process, and the kernel lets root start any number. */
function withRlimits({ memoryMb, processes }: Limits, tool: Confinement['tool']): string[] {
  const caps = [
    ...(memoryMb ? [`--data=${memoryMb * 2 ** 20}`] : []),
    ...(processes ? [`--nproc=${processes}`] : []),
  ];
  return caps.length > 0 && process.platform === 'linux' ? [tool('prlimit'), ...caps, '--'] : [];
}

async function startBehindGates(
  [command = '', ...args]: string[],
  env: Record<string, string>,
  confinement: Confinement,
  note: (pid: number) => Promise<void>,
): Promise<Omit<Launched, 'sandbox'>> {
  const lastGate = confinement.containment === 'subreaper' ? SUBREAPER_GATE : RUNNER_GATE;
  const stdio = Array<'pipe'>(lastGate + 1).fill('pipe');
  const child = spawn(command, args, { cwd: '/', env, detached: true, stdio });
  await once(child, 'spawn');
  child.unref();

  const gates = child.stdio.slice(RUNNER_GATE) as Duplex[];
  const reports = gates.map((input) => createInterface({ input })[Symbol.asyncIterator]());
  // A write to a program that has ended fails, and `exited` is what tells of that.
  for (const stream of [child.stdin, ...gates]) stream.on('error', () => undefined);
  try {
    await reachGates(child, reports);
    await note(child.pid ?? 0);
  } catch (error) {
    for (const stream of child.stdio) stream?.destroy();
    throw error;
  }
  const [runnerGate, subreaperGate] = gates;
  runnerGate?.write('\n');
  // tini never closes its end, which would keep this process from exiting.
  subreaperGate?.write('\n', () => subreaperGate.destroy());
  const status = nextLine(reports[0]);
  const exited = status.then(describeExit);
  const exitCode = status.then((line) => (line === undefined ? null : Number(line)));
  return { stdin: child.stdin, stdout: child.stdout, stderr: child.stderr, exited, exitCode };
}

async function reachGates(
  child: ChildProcessWithoutNullStreams,
  reports: AsyncIterator<string>[],
): Promise<void> {
  const { stderr } = child;
  const patience = AbortSignal.timeout(PREPARATION_PATIENCE_MS);
  const timedOut = once(patience, 'abort').then(() => [undefined]);
  // Node discards what is unread when a child exits, unless someone is listening.
  const keepUnread = (): void => undefined;
  stderr.on('readable', keepUnread);
  const lines = await Promise.race([Promise.all(reports.map(nextLine)), timedOut]);
  stderr.off('readable', keepUnread);
  if (!lines.includes(undefined)) return;
  if (patience.aborted)
    throw new Error(`its containment was not ready in ${PREPARATION_PATIENCE_MS / 1000} s`);
  for (const gate of child.stdio.slice(RUNNER_GATE)) gate?.destroy();
  throw new Error((await text(stderr)).trim() || 'its containment ended before it was ready');
}

async function nextLine(lines: AsyncIterator<string> | undefined): Promise<string | undefined> {
  const next = await lines?.next().catch(() => undefined);
  return next?.done === false ? next.value : undefined;
}

function describeTree(pid: number, space: ProcessSpace, { containment, cgroupHome }: Confinement): TreeNote {
  // Only the other chains have forked by their gates, and to list all processes takes longer the busier the machine is.
  const isAlone = containment === 'cgroup' || containment === 'none';
  const table = isAlone ? [findProcess(pid) ?? []].flat() : listProcesses();
  const shells = withDescendants(
    table.filter((entry) => entry.pid === pid),
    table,
  );
  // The first shell of a PID namespace's chain stays outside it, and exits by itself after init.
  const members = containment === 'pid-namespace' ? shells.slice(1) : shells;
  const [anchor] = members;
  const launcher = findProcess(process.pid);
  if (!anchor || !launcher) throw new Error('its processes are not in the process table');
  return {
    version: 1,
    containment,
    space,
    launcher: { pid: launcher.pid, startTicks: launcher.startTicks },
    anchor: { pid: anchor.pid, startTicks: anchor.startTicks },
    cgroup: cgroupHome && nameCgroup(cgroupHome),
    members: members.map(({ pid, startTicks, command }) => ({
      pid,
      startTicks,
      command,
      terminatedAt: null,
    })),
    emptied: false,
  };
}

/** A shell reports death by a signal as 128 plus its number, and a program may exit with the same. */
function describeExit(status: string | undefined): string {
  if (status === undefined) return 'a kill';
  const name = Object.entries(constants.signals).find(([, number]) => number === Number(status) - 128)?.[0];
  return `exit code ${status}${name ? ` (${name})` : ''}`;
}
