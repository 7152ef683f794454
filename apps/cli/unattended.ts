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
