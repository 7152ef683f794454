import { spawn } from 'node:child_process';
import { closeSync } from 'node:fs';
import { constants } from 'node:os';
import { isatty } from 'node:tty';
import {
  findProcess,
  isRunning,
  listProcesses,
  signal,
  withDescendants,
  type ProcessId,
} from '../../../libs/agent-host/process-tree/process-table.js';
import { repeatUntil } from '../../../libs/agent-host/process-tree/roll-call.js';
import type { Reporter } from '../../../libs/client/index.js';
import { makePipes, OutputPipe } from './output-pipe.js';

export const PASSED_SIGNALS = ['SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGHUP', 'SIGUSR1', 'SIGUSR2'] as const;

export interface Ending {
  /** As a shell would give it. */
  code: number;
  signal?: NodeJS.Signals;
  /** Why it could not be started. */
  problem?: string;
  cancelled?: boolean;
}

/** Runs a command with this process's stdin, output and signals. Resolves once it has ended, and what it wrote is passed on. */
export async function runCommand(
  [program = '', ...args]: string[],
  reporter: Reporter | undefined,
): Promise<Ending> {
  const pipes = (reporter ? makePipes(2) : []).map((path, index) => {
    const name = index === 0 ? 'stdout' : 'stderr';
    return new OutputPipe(path, process[name], (text) => reporter?.log(text, name));
  });
  const [stdout = 'inherit', stderr = 'inherit'] = pipes.map(({ writer }) => writer);
  const child = spawn(program, args, { stdio: ['inherit', stdout, stderr] });
  for (const { writer } of pipes) closeSync(writer);
  const exited = new Promise<Ending>((resolve) => {
    child.once('exit', (code, signal) =>
      resolve(signal ? { code: 128 + constants.signals[signal], signal } : { code: code ?? 1 }),
    );
    child.on('error', ({ code }: NodeJS.ErrnoException) => {
      if (child.pid !== undefined) return;
      const isMissing = code === 'ENOENT';
      resolve({
        code: isMissing ? 127 : 126,
        problem: `${program}: ${isMissing ? 'command not found' : `cannot be run (${code ?? ''})`}`,
      });
    });
  });

  const pass = (signal: NodeJS.Signals): void => {
    // A terminal sends its keys' signals to the command as well, and a second often means "do not clean up".
    const cameFromKeys = (signal === 'SIGINT' || signal === 'SIGQUIT') && [0, 1, 2].some(isatty);
    if (!cameFromKeys) child.kill(signal);
  };
  for (const signal of PASSED_SIGNALS) process.on(signal, pass);

  let cancelling: Promise<void> | undefined;
  const tree = reporter && child.pid !== undefined ? new ProcessTree(child.pid) : undefined;
  const cancel = (): void => void (cancelling = tree?.end());
  reporter?.signal.addEventListener('abort', cancel);

  const ending = await exited;
  reporter?.signal.removeEventListener('abort', cancel);
  await cancelling;
  await Promise.all(pipes.map((pipe) => pipe.finish()));
  for (const signal of PASSED_SIGNALS) process.off(signal, pass);
  return { ...ending, cancelled: cancelling !== undefined };
}

const CENSUS_MS = 1000;
const GRACE_MS = 5000;

/** A command and all that it has started. It is counted now and then, since an orphan loses its trace to the command. */
class ProcessTree {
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
