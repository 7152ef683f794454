import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { isInside } from '../paths.js';
import type { Limits } from '../sandbox/sandbox.js';
import type { TreeNote } from './notes.js';
import { findProcess, signal, type ProcessId } from './process-table.js';
import { FREEZE_PATIENCE_MS, KILL_PATIENCE_MS, repeatUntil, RollCall } from './roll-call.js';

export interface CgroupHome {
  mountPoint: string;
  /** The group of this process. Process trees get groups below it, and no other is touched. */
  folder: string;
}

export function findCgroupHome(): CgroupHome {
  const own = /^0::(.*)$/m.exec(readFileSync('/proc/self/cgroup', 'utf8'))?.[1];
  for (const line of readFileSync('/proc/self/mountinfo', 'utf8').split('\n')) {
    const [, , , root = '', mountPoint = ''] = line.split(' ');
    if (own && line.includes(' - cgroup2 ') && isInside(root, own)) {
      return { mountPoint, folder: join(mountPoint, relative(root, own)) };
    }
  }
  throw new Error('no cgroup v2 file system is mounted');
}

export function nameCgroup(home: CgroupHome): string {
  return join(home.folder, `decklog-${randomUUID()}`);
}

/**
 * Whether the groups below can be capped. The kernel allows that only below a group with no process in it, so
 * this process steps into a group of its own, and back if others stay behind.
 */
export function enableLimits({ folder }: CgroupHome): boolean {
  const hasBoth = (file: string): boolean => /memory.*pids/.test(readFileSync(join(folder, file), 'utf8'));
  if (hasBoth('cgroup.subtree_control')) return true;
  if (!hasBoth('cgroup.controllers')) return false;
  const moveTo = (group: string): void => writeFileSync(join(group, 'cgroup.procs'), String(process.pid));
  const own = join(folder, 'decklog-host');
  mkdirSync(own, { recursive: true });
  moveTo(own);
  try {
    writeFileSync(join(folder, 'cgroup.subtree_control'), '+memory +pids');
    return true;
  } catch {
    moveTo(folder);
    return false;
  }
}

export function limitCgroup(cgroup: string, { memoryMb, processes }: Limits): void {
  if (processes) writeFileSync(join(cgroup, 'pids.max'), String(processes));
  if (!memoryMb) return;
  writeFileSync(join(cgroup, 'memory.max'), `${memoryMb}M`);
  if (existsSync(join(cgroup, 'memory.swap.max'))) writeFileSync(join(cgroup, 'memory.swap.max'), '0');
}

export async function createCgroup(cgroup: string, members: ProcessId[]): Promise<void> {
  mkdirSync(cgroup);
  if (!existsSync(join(cgroup, 'cgroup.kill'))) {
    rmdirSync(cgroup);
    throw new Error('cgroup.kill is missing, as it is before Linux 5.14');
  }
  // The kernel takes tens of milliseconds over a move, for which the host must not stand still.
  for (const { pid } of members) await writeFile(join(cgroup, 'cgroup.procs'), String(pid));
}

/** Says whether the kernel reported the group empty, and every listed member was seen gone. */
export async function endCgroup(cgroup: string, note: TreeNote, save: () => Promise<void>): Promise<boolean> {
  const roll = new RollCall(note.members);
  const reports = (event: string): boolean =>
    readFileSync(join(cgroup, 'cgroup.events'), 'utf8').includes(event);

  // Only an empty group can be removed, so a missing one holds nothing.
  if (existsSync(cgroup)) {
    writeFileSync(join(cgroup, 'cgroup.freeze'), '1');
    await repeatUntil(FREEZE_PATIENCE_MS, () => reports('frozen 1'));
    roll.add(withSubgroups(cgroup).flatMap(processesOf));
    await save();
    writeFileSync(join(cgroup, 'cgroup.kill'), '1');
    if (!(await repeatUntil(KILL_PATIENCE_MS, () => reports('populated 0')))) {
      roll.survivors();
      return false;
    }
    for (const group of withSubgroups(cgroup)) rmdirSync(group);
  }
  // A launch that failed may have left its shell outside the group.
  for (const member of roll.survivors()) signal(member, 'SIGKILL');
  return repeatUntil(KILL_PATIENCE_MS, () => roll.survivors().length === 0);
}

/** Deepest first. */
function withSubgroups(cgroup: string): string[] {
  const subgroups = readdirSync(cgroup, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return [...subgroups.flatMap(({ name }) => withSubgroups(join(cgroup, name))), cgroup];
}

function processesOf(cgroup: string): ProcessId[] {
  const pids = readFileSync(join(cgroup, 'cgroup.procs'), 'utf8').match(/\d+/g) ?? [];
  return pids.flatMap((pid) => findProcess(Number(pid)) ?? []);
}
