import { execFileSync } from 'node:child_process';
import { readFileSync, readlinkSync } from 'node:fs';
import { findProcess, listProcesses } from './process-table.js';

/** The boot and PID namespace in which a pid has its meaning. */
export interface ProcessSpace {
  boot: string;
  /** The kernel reuses this name, but only once the namespace that had it is empty. */
  namespace: string;
  initStartTicks: number;
  /** This process is a container's main one, so the kernel empties the namespace when it ends. */
  endsWithHost: boolean;
}

const CONTAINER_INITS = ['tini', 'docker-init', 'dumb-init', 'catatonit'];

export function currentProcessSpace(): ProcessSpace {
  if (process.platform !== 'linux') {
    const boot = execFileSync('/usr/sbin/sysctl', ['-n', 'kern.bootsessionuuid'], { encoding: 'utf8' });
    return { boot: boot.trim(), namespace: '', initStartTicks: 0, endsWithHost: false };
  }
  return {
    boot: readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim(),
    namespace: readlinkSync('/proc/self/ns/pid'),
    initStartTicks: findProcess(1)?.startTicks ?? 0,
    endsWithHost: process.pid === 1 || isMainChildOfContainerInit(),
  };
}

/** Such an init exits with the child that it started, which is its first. The others are adopted. */
function isMainChildOfContainerInit(): boolean {
  if (process.ppid !== 1 || !findProcess(1)) return false;
  if (!CONTAINER_INITS.includes(readFileSync('/proc/1/comm', 'utf8').trim())) return false;
  const children = listProcesses().filter(({ parent }) => parent === 1);
  return children.sort((one, other) => one.startTicks - other.startTicks)[0]?.pid === process.pid;
}

/** What became of the space in which a process tree was noted. A data folder serves one host at a time. */
export function fateOf(
  noted: ProcessSpace,
  current: ProcessSpace,
): 'current' | 'rebooted' | 'emptied' | 'out-of-sight' {
  if (noted.boot !== current.boot) return 'rebooted';
  if (noted.namespace !== current.namespace) return noted.endsWithHost ? 'emptied' : 'out-of-sight';
  if (noted.initStartTicks === current.initStartTicks) return 'current';
  // With /proc mounted `hidepid`, init cannot be seen and so cannot be compared.
  return noted.initStartTicks && current.initStartTicks ? 'emptied' : 'out-of-sight';
}
