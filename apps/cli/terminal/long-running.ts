import { availableParallelism } from 'node:os';
import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
import type { Command } from 'commander';

const LAST_WORDS_MS = 2000;

type Output = NodeJS.WriteStream & { _handle?: { setBlocking(isBlocking: boolean): void } };

/** Makes a command that runs for days independent of whoever should be reading its output. */
export function unattended(command: Command): Command {
  const outputs: Output[] = [process.stdout, process.stderr];
  return command
    .hook('preAction', () => {
      for (const output of outputs) {
        // A full disk or a closed terminal must not end it.
        output.removeAllListeners('error').on('error', () => undefined);
        // Node waits for a terminal, also one that Ctrl-S or a dead connection has stopped, and has no public way not to.
        if (output.isTTY) output._handle?.setBlocking(false);
      }
    })
    .hook('postAction', () => {
      // What nobody reads would keep the process alive.
      setInterval(
        () => outputs.some(({ writableLength }) => writableLength > 0) && process.exit(),
        LAST_WORDS_MS,
      ).unref();
    });
}

const ROOMY_HEAP_BYTES = 96 * 1024 * 1024;
const [LEAST_PERCENT, MOST_PERCENT] = [50, 300];

/**
 * V8 lets a heap grow by a share of what is live before it collects all of it. By its own choice of that
 * share, a small heap is collected several times a second, and a large one grows to four times its need.
 */
export function paceHeapGrowth(): void {
  // With no core to spare, the threads that help to collect young objects only take time from requests.
  if (availableParallelism() <= 2) setFlagsFromString('--no-parallel-scavenge');
  new PerformanceObserver(() => {
    const live = getHeapSpaceStatistics().find(
      ({ space_name }) => space_name === 'old_space',
    )?.space_used_size;
    const percent = Math.round(100 * (ROOMY_HEAP_BYTES / (live ?? ROOMY_HEAP_BYTES) - 1));
    setFlagsFromString(`--heap-growing-percent=${Math.min(Math.max(percent, LEAST_PERCENT), MOST_PERCENT)}`);
  }).observe({ type: 'gc' });
}
