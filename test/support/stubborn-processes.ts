import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

export const STUBBORN_KINDS = ['setsid', 'double-fork', 'ignores-sigterm', 'keeps-forking'] as const;
export type StubbornKind = (typeof STUBBORN_KINDS)[number];

export interface StubbornProcess {
  kind: StubbornKind;
  /** As seen from here, whatever namespace the process is in. */
  pid: number;
  startTicks: number;
}

/**
 * One line of shell that starts a child of each kind and returns at once. They hold none of the caller's
 * streams and end by themselves within about two minutes. The forking one makes at most 1,200 children,
 * about ten of them alive at a time. `tag` tells them from those of other tests: use a UUID.
 */
export function startStubbornProcesses(tag: string): string {
  if (!/^[\w-]+$/.test(tag)) throw new Error(`The tag ${tag} is not safe in a shell.`);
  const child = (kind: StubbornKind, script: string) =>
    `/bin/sh -c '${script}; :' stubborn:${tag}:${kind} </dev/null >/dev/null 2>&1 &`;
  const forkLoop = 'n=0; while [ $n -lt 1200 ]; do (sleep 1 &); sleep 0.1; n=$((n+1)); done';
  return [
    `setsid ${child('setsid', 'sleep 120')}`,
    `(env -i setsid ${child('double-fork', 'sleep 120')});`,
    child('ignores-sigterm', 'trap "" TERM HUP INT; sleep 120'),
    child('keeps-forking', forkLoop),
    'true',
  ].join(' ');
}

/** Reads /proc by itself, so that it is a check on the supervisor and shares no fault with it. */
export function findStubbornProcesses(tag: string): StubbornProcess[] {
  const found = readdirSync('/proc').flatMap((name) => {
    try {
      // A zombie has an empty command line.
      const argv = readFileSync(`/proc/${name}/cmdline`, 'utf8').split('\0');
      const kind = STUBBORN_KINDS.find((candidate) => argv[3] === `stubborn:${tag}:${candidate}`);
      if (!kind) return [];
      const startTicks = Number(readFileSync(`/proc/${name}/stat`, 'utf8').split(') ')[1].split(' ')[19]);
      return [{ kind, pid: Number(name), startTicks }];
    } catch {
      return [];
    }
  });
  // The forking one's passing copies bear its name too. The oldest of a kind is the lasting one.
  found.sort((one, other) => one.startTicks - other.startTicks || one.pid - other.pid);
  return STUBBORN_KINDS.flatMap((kind) => found.find((entry) => entry.kind === kind) ?? []);
}

/** Resolves to one process of each kind, once all four run. */
export async function waitForStubbornProcesses(tag: string): Promise<StubbornProcess[]> {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(20)) {
    const found = findStubbornProcesses(tag);
    if (found.length === STUBBORN_KINDS.length) return found;
  }
  throw new Error(`Only these started: ${JSON.stringify(findStubbornProcesses(tag))}`);
}

/** For clean-up after a test that failed, or whose containment cannot reach them all. */
export function killStubbornProcesses(tag: string): void {
  for (const { pid } of findStubbornProcesses(tag)) {
    try {
      const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
      for (const target of [pid, ...children]) process.kill(Number(target), 'SIGKILL');
    } catch {
      // It ended meanwhile.
    }
  }
}
