import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { until } from '../support/until.js';
import { throughOutages, type Rig } from './rig.js';

const SETTLING_MS = 15_000;
const MB = 1e6;
/** Under 1 KB for each task and turn of the long life after 1,000 kills. Small caches, as of stopped runs, take half. */
const HEAP_ALLOWANCE_MB = 4.5;

export interface Weight {
  heapMb: number;
  residentMb: number;
  sockets: number;
  files: number;
}

/** Every live process, other than the server, that works in one of its folders. Each is `PID START COMMAND`. */
export function processesOf({ server }: Rig): string[] {
  const root = dirname(server.data);
  return readdirSync('/proc').flatMap((pid) => {
    try {
      if (Number(pid) === server.pid || !readlinkSync(`/proc/${pid}/cwd`).startsWith(root)) return [];
      const [, name, fields] = /\((.*)\) (.*)/.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'))!;
      return `${pid} ${fields!.split(' ')[19]} ${name}`;
    } catch {
      return [];
    }
  });
}

/** Once the work has ended, no agent and no connection has a reason to stay. */
export async function weighAtRest(rig: Rig): Promise<Weight> {
  const { server } = rig;
  const descriptors = (): string[] =>
    readdirSync(`/proc/${server.pid}/fd`).flatMap((fd) => {
      try {
        return readlinkSync(`/proc/${server.pid}/fd/${fd}`);
      } catch {
        return [];
      }
    });
  // The search thread would start by itself at some moment, and has files and memory of its own.
  await throughOutages(() => rig.admin.search('noted'));
  const isAtRest = async (): Promise<boolean> => {
    await liveBytes(rig);
    return processesOf(rig).length === 0 && connectionsTo(rig) === 0;
  };
  await until(isAtRest, 'rest', SETTLING_MS).catch(() => undefined);
  const [processes, connections] = [processesOf(rig), connectionsTo(rig)];
  rig.require('processes', processes.length === 0, `With no work, these run: ${processes.join(', ')}.`);
  rig.require('sockets', connections === 0, `With no client, ${connections} connections are open.`);

  const live = await liveBytes(rig);
  const resident = /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, 'utf8'))![1];
  const open = descriptors();
  const sockets = open.filter((target) => target.startsWith('socket:')).length;
  return {
    heapMb: Math.round((live / MB) * 10) / 10,
    residentMb: Math.round((Number(resident) * 1024) / MB),
    sockets,
    files: open.length - sockets,
  };
}

export function requireNoGrowth(rig: Rig, before: Weight, after: Weight, over: string): void {
  const story = (what: keyof Weight): string =>
    `${what} went from ${before[what]} to ${after[what]} over ${over}.`;
  rig.require('memory', after.heapMb <= before.heapMb + HEAP_ALLOWANCE_MB, story('heapMb'));
  rig.require('memory', after.residentMb <= before.residentMb * 1.5, story('residentMb'));
  rig.require('sockets', after.sockets <= before.sockets, story('sockets'));
  rig.require('sockets', after.files <= before.files, story('files'));
}

async function liveBytes({ server }: Rig): Promise<number> {
  const printed = server.stdout.length;
  process.kill(server.pid!, 'SIGUSR2');
  return Number(await until(() => /Live bytes: (\d+)\n/.exec(server.stdout.slice(printed))?.[1]));
}

/** Those that the server has accepted and not closed: established, or closed by the other end alone. */
function connectionsTo({ server }: Rig): number {
  const port = Number(new URL(server.url).port).toString(16).toUpperCase().padStart(4, '0');
  const open = new RegExp(`^ *\\d+: \\w+:${port} \\S+ (01|08) `, 'gm');
  return readFileSync('/proc/net/tcp', 'utf8').match(open)?.length ?? 0;
}
