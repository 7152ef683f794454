import { spawn } from 'node:child_process';
import { closeSync } from 'node:fs';
import { constants } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import { isatty } from 'node:tty';
import type { Reporter } from '../../../libs/client/index.js';
import { Family } from './family.js';
import { openPipe, relay } from './output-pipe.js';

export const PASSED_SIGNALS = ['SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGHUP', 'SIGUSR1', 'SIGUSR2'] as const;
const LAST_OUTPUT_MS = 1000;

export interface Ending {
  /** As a shell would give it. */
  code: number;
  signal?: NodeJS.Signals;
  /** Why it could not be started. */
  problem?: string;
  cancelled?: boolean;
}

/** Runs a command with this process's stdin, output and signals. Resolves once it has ended and its output has too. */
export async function runCommand(
  [program = '', ...args]: string[],
  reporter: Reporter | undefined,
): Promise<Ending> {
  const pipes = reporter ? (['stdout', 'stderr'] as const).map((name) => ({ name, ...openPipe() })) : [];
  const [stdout = 'inherit', stderr = 'inherit'] = pipes.map(({ writer }) => writer);
  const child = spawn(program, args, { stdio: ['inherit', stdout, stderr] });
  for (const { writer } of pipes) closeSync(writer);
  const relayed = Promise.all(
    pipes.map(({ name, reader }) => relay(reader, process[name], (text) => reporter?.log(text, name))),
  );
  const stopReading = async (): Promise<void> => {
    await Promise.race([relayed, delay(LAST_OUTPUT_MS, undefined, { ref: false })]);
    for (const { reader } of pipes) reader.destroy();
  };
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
    void exited.then(stopReading);
  };
  for (const signal of PASSED_SIGNALS) process.on(signal, pass);

  let cancelling: Promise<void> | undefined;
  const family = reporter && child.pid !== undefined ? new Family(child.pid) : undefined;
  const cancel = (): void => void (cancelling = family?.end().then(stopReading));
  reporter?.signal.addEventListener('abort', cancel);

  const [ending] = await Promise.all([exited, relayed]);
  reporter?.signal.removeEventListener('abort', cancel);
  await cancelling;
  for (const signal of PASSED_SIGNALS) process.off(signal, pass);
  return { ...ending, cancelled: cancelling !== undefined };
}
