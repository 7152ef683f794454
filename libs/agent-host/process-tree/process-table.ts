import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

// Everything here is synchronous, so that nothing comes between checking a process and signalling it.

/** A pid alone may come to name another process. With its start time it names one only, within a boot. */
export interface ProcessId {
  pid: number;
  startTicks: number;
  /** The program's name, where /proc gave it. */
  command?: string;
}

export interface ProcessEntry extends ProcessId {
  parent: number;
  group: number;
  /** False for a zombie, which has ended and only awaits its parent. */
  running: boolean;
}

const hasProcFs = process.platform === 'linux';

export function listProcesses(): ProcessEntry[] {
  if (!hasProcFs) return askPs(['-A']);
  return readdirSync('/proc').flatMap((name) =>
    /^\d+$/.test(name) ? (findProcess(Number(name)) ?? []) : [],
  );
}

export function findProcess(pid: number): ProcessEntry | undefined {
  if (!hasProcFs) return askPs(['-p', `${pid},${process.pid}`]).find((entry) => entry.pid === pid);
  let stat: string;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
  } catch (error) {
    // Any other failure, such as running out of descriptors, must not pass for "gone".
    if (hasCode(error, 'ENOENT', 'ESRCH', 'EPERM', 'EACCES')) return undefined;
    throw error;
  }
  // The second field is a name that the process picks, and may hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const threads = Number(fields[17]);
  return {
    pid,
    command: stat.slice(stat.indexOf('(') + 1, stat.lastIndexOf(')')),
    parent: Number(fields[1]),
    group: Number(fields[2]),
    startTicks: Number(fields[19]),
    // A process whose first thread has ended looks like a zombie while its other threads go on.
    running: !/^[ZX]/.test(fields[0] ?? '') || threads > 1,
  };
}

/** For systems without /proc. The start time is in whole seconds. */
export function askPs(selection: string[]): ProcessEntry[] {
  const columns = ['pid', 'ppid', 'pgid', 'state', 'lstart'].flatMap((column) => ['-o', `${column}=`]);
  const env = { LC_ALL: 'C', TZ: 'UTC' };
  const lines = execFileSync('/bin/ps', [...selection, ...columns], { encoding: 'utf8', env }).trim();
  return lines.split('\n').map((line) => {
    const [pid, parent, group, state = '', ...started] = line.trim().split(/\s+/);
    return {
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      startTicks: Date.parse(`${started.join(' ')} UTC`) / 1000,
      running: !state.startsWith('Z'),
    };
  });
}

export function isSame(one: ProcessId, other: ProcessId | undefined): boolean {
  return one.pid === other?.pid && one.startTicks === other.startTicks;
}

export function isRunning(id: ProcessId): boolean {
  const entry = findProcess(id.pid);
  return isSame(id, entry) && entry?.running === true;
}

export function signal(id: ProcessId, name: NodeJS.Signals): void {
  try {
    if (isRunning(id)) process.kill(id.pid, name);
  } catch (error) {
    // One that may not be signalled stays alive, and the evidence says so.
    if (!hasCode(error, 'ESRCH', 'EPERM')) throw error;
  }
}

/** Those of `roots` that still exist, and all below them, parents first. */
export function withDescendants(roots: ProcessId[], table: ProcessEntry[]): ProcessEntry[] {
  const starts = new Map(roots.map(({ pid, startTicks }) => [pid, startTicks]));
  const children = new Map<number, ProcessEntry[]>();
  for (const entry of table) {
    if (!children.get(entry.parent)?.push(entry)) children.set(entry.parent, [entry]);
  }
  const found = new Set(table.filter((entry) => starts.get(entry.pid) === entry.startTicks));
  for (const entry of found) children.get(entry.pid)?.forEach((child) => found.add(child));
  return [...found];
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException).code ?? '');
}
