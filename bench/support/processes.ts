import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';

/** The kernel's own high-water mark, so that no peak falls between two samples. */
export function peakRssMb(pid: number | undefined): number {
  return (Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) * 1024) / 1e6;
}

/** Of all its threads, user and system. */
export function cpuMs(pid: number | undefined): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ').slice(11, 13);
  return (Number(user) + Number(system)) * 10;
}

/** Starts a script that sends its URL once it listens. */
export async function startServerScript(script: URL, ...args: string[]) {
  const child = fork(script, args, { execArgv: [], stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  const [url] = await once(child, 'message');
  const stop = async () => void (await Promise.all([once(child, 'exit'), child.kill('SIGKILL')]));
  return { url: url as string, pid: child.pid, stop, [Symbol.asyncDispose]: stop };
}
