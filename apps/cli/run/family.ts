import {
  findProcess,
  isRunning,
  listProcesses,
  signal,
  withDescendants,
  type ProcessId,
} from '../../../libs/agent-host/process-tree/process-table.js';
import { repeatUntil } from '../../../libs/agent-host/process-tree/roll-call.js';

const CENSUS_MS = 1000;
const GRACE_MS = 5000;

/** A command and all that it has started. It is counted now and then, since an orphan loses its trace to the command. */
export class Family {
  private members: ProcessId[];

  constructor(pid: number) {
    this.members = [findProcess(pid) ?? []].flat();
    setInterval(() => this.census(), CENSUS_MS).unref();
  }

  /** Asks first, and kills what is left after a grace period. */
  async end(): Promise<void> {
    this.signalAll('SIGTERM');
    if (await repeatUntil(GRACE_MS, () => !this.census().some(isRunning))) return;
    this.signalAll('SIGKILL');
  }

  private census(): ProcessId[] {
    return (this.members = withDescendants(this.members, listProcesses()));
  }

  /** They are stopped first, so that none starts another between being counted and being signalled. */
  private signalAll(name: NodeJS.Signals): void {
    const stopped = new Set<number>();
    for (let known = -1; known < stopped.size;) {
      known = stopped.size;
      for (const member of this.census()) {
        signal(member, 'SIGSTOP');
        stopped.add(member.pid);
      }
    }
    for (const next of [name, 'SIGCONT'] as const) for (const member of this.members) signal(member, next);
  }
}
