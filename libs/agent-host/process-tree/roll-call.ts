import { setTimeout as sleep } from 'node:timers/promises';
import type { NotedMember } from './notes.js';
import { isRunning, type ProcessId } from './process-table.js';

/** The first pauses are shorter, since the kernel usually needs less than a millisecond. */
const LONGEST_PAUSE_MS = 5;
/** SIGKILL takes this long only for a process that is stuck in the kernel, or is not ours to signal. */
export const KILL_PATIENCE_MS = 8000;
/** How long a process tree may take to stand still for its listing. It is killed either way. */
export const FREEZE_PATIENCE_MS = 500;

/** Keeps a list of members: who was found, and when each was first seen gone. */
export class RollCall {
  private readonly known: Set<string>;

  constructor(private readonly members: NotedMember[]) {
    this.known = new Set(members.map(keyOf));
  }

  /** Returns those that were not yet listed. */
  add(found: ProcessId[]): ProcessId[] {
    const fresh = found.filter((id) => !this.known.has(keyOf(id)) && this.known.add(keyOf(id)));
    for (const { pid, startTicks, command } of fresh)
      this.members.push({ pid, startTicks, command, terminatedAt: null });
    return fresh;
  }

  survivors(): ProcessId[] {
    for (const member of this.members) {
      member.terminatedAt ??= isRunning(member) ? null : new Date().toISOString();
    }
    return this.members.filter(({ terminatedAt }) => terminatedAt === null);
  }
}

/** Repeats `attempt` until it succeeds, and says whether it did so in time. */
export async function repeatUntil(patienceMs: number, attempt: () => boolean): Promise<boolean> {
  const deadline = performance.now() + patienceMs;
  for (let pauseMs = 1; !attempt(); pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    if (performance.now() > deadline) return false;
    await sleep(pauseMs);
  }
  return true;
}

function keyOf({ pid, startTicks }: ProcessId): string {
  return `${pid}@${startTicks}`;
}
