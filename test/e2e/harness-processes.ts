import { readFileSync, readlinkSync } from 'node:fs';
import { basename } from 'node:path';
import type { Session } from '../../libs/client/index.js';
import type { Stage } from '../support/stage.js';

/** The live harnesses of one conversation among the server's descendants, told by the home that each is given. */
export function harnessPids({ server }: { server: { pid?: number } }, { state }: Session): number[] {
  const home = `/sessions/${state.binding!.nativeSession}/runs/`;
  const search = (pid: number): number[] => {
    try {
      const isHarness =
        ['claude', 'node'].includes(basename(readlinkSync(`/proc/${pid}/exe`))) &&
        readFileSync(`/proc/${pid}/environ`, 'utf8').includes(home);
      return isHarness ? [pid] : childrenOf(pid).flatMap(search);
    } catch {
      return [];
    }
  };
  return childrenOf(server.pid!).flatMap(search);
}

export function killHarness(stage: Stage, session: Session): void {
  const pids = harnessPids(stage, session);
  expect(pids).toHaveLength(1);
  process.kill(pids[0]!, 'SIGKILL');
}

export function isAlive(pid: number): boolean {
  try {
    // A zombie has an empty command line.
    return readFileSync(`/proc/${pid}/cmdline`).length > 0;
  } catch {
    return false;
  }
}

function childrenOf(pid: number): number[] {
  return (readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? []).map(Number);
}
