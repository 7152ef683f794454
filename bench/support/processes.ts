import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

/** Longer than the indexer stands back after a rush. */
const IDLE_WINDOW_MS = 2000;
const IDLE_CPU_MS = 120;

/** The kernel's own high-water mark, so that no peak falls between two samples. */
export function peakRssMb(pid: number | undefined): number {
  return (Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) * 1024) / 1e6;
}

/** Of all its threads, user and system. A rival that is no process of its own has none. */
export function cpuMs(pid: number | undefined): number {
  if (pid === undefined) return 0;
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ').slice(11, 13);
  return (Number(user) + Number(system)) * 10;
}

/** Starts a script that sends its URL once it listens. */
export async function startServerScript(script: URL, ...args: string[]) {
  const execArgv = script.pathname.endsWith('.ts') ? process.execArgv : [];
  const child = fork(script, args, { execArgv, stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  const [url] = await once(child, 'message');
  const stop = async () => void (await Promise.all([once(child, 'exit'), child.kill('SIGKILL')]));
  return { url: url as string, pid: child.pid, stop, [Symbol.asyncDispose]: stop };
}

/** The same for a script that takes a folder for its files, which is deleted when it stops. */
export async function startStoringScript(script: URL) {
  const folder = await mkdtemp(join(tmpdir(), 'decklog-rival-'));
  const { url, pid, stop } = await startServerScript(script, folder);
  const dispose = () => stop().then(() => rm(folder, { recursive: true }));
  return { url, pid, stop: dispose, [Symbol.asyncDispose]: dispose };
}

/** Decklog indexes for search after it has answered, and that work must not fall in a rival's turn. */
export async function untilIdle(pid: number | undefined): Promise<void> {
  for (let before = -Infinity; cpuMs(pid) - before > IDLE_CPU_MS; await delay(IDLE_WINDOW_MS))
    before = cpuMs(pid);
}
