import { execFileSync } from 'node:child_process';
import { readFileSync, readlinkSync } from 'node:fs';
import { readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DecklogError, type CohortEvidence, type Seat } from '../../contracts/index.js';
import { findProcess, hasCode, listProcesses, type ProcessId } from './process-table.js';

export interface NotedMember extends ProcessId {
  terminatedAt: string | null;
}

/** All that a later supervisor needs to end a process tree. */
export interface TreeNote {
  version: 1;
  containment: Seat['containment'];
  space: ProcessSpace;
  launcher: ProcessId;
  /** The process that adopts the process tree's orphans, where one does. */
  anchor: ProcessId;
  cgroup: string | null;
  /** The folder of its short paths. */
  shortPaths?: string | null;
  members: NotedMember[];
  /** The subreaper was seen with nothing alive below it, so its own end takes nothing from the proof. */
  emptied: boolean;
}

export interface TreeRecord {
  /** Absent for a process tree that was ended before it was launched. */
  note?: TreeNote;
  /** The outcome of the latest attempt to end it. */
  evidence?: CohortEvidence;
}

const SUFFIX = '.cohort.json';

/** One file for each process tree. */
export class TreeNotes {
  private readonly unsaved = new Map<string, TreeRecord>();

  constructor(private readonly folder: string) {}

  pathOf(cohortRef: string): string {
    return join(this.folder, encodeURIComponent(cohortRef) + SUFFIX);
  }

  async read(cohortRef: string): Promise<TreeRecord | undefined> {
    const path = this.pathOf(cohortRef);
    try {
      return this.unsaved.get(cohortRef) ?? (JSON.parse(await readFile(path, 'utf8')) as TreeRecord);
    } catch (cause) {
      if (hasCode(cause, 'ENOENT')) return undefined;
      throw new DecklogError(
        'internal',
        `The note of the process tree ${cohortRef} cannot be read, so its processes cannot be found`,
        `Make sure that they are gone, then delete ${path}.`,
        { cause },
      );
    }
  }

  async write(cohortRef: string, record: TreeRecord): Promise<void> {
    const path = this.pathOf(cohortRef);
    await writeFile(`${path}.new`, JSON.stringify(record), { mode: 0o600, flush: true });
    await rename(`${path}.new`, path);
  }

  /** For the end of a process tree. A full disk must keep a stop neither from killing nor from being proved later. */
  async writeOrRemember(cohortRef: string, record: TreeRecord): Promise<void> {
    await this.write(cohortRef, record).then(
      () => this.unsaved.delete(cohortRef),
      () => this.unsaved.set(cohortRef, record),
    );
  }

  async remove(cohortRef: string): Promise<void> {
    this.unsaved.delete(cohortRef);
    await rm(this.pathOf(cohortRef), { force: true });
  }

  async ageMs(cohortRef: string): Promise<number> {
    return Date.now() - (await stat(this.pathOf(cohortRef))).mtimeMs;
  }

  async list(): Promise<string[]> {
    const names = (await readdir(this.folder)).filter((name) => name.endsWith(SUFFIX));
    return names.map((name) => decodeURIComponent(name.slice(0, -SUFFIX.length)));
  }
}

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
