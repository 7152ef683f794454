import type { Writable } from 'node:stream';
import { pino, stdTimeFunctions, type Logger } from 'pino';

const MAX_UNREAD_BYTES = 4 * 1024 * 1024;

/**
 * JSON lines on standard error, which leaves standard output to what a person or a script asked for. It never waits
 * for a reader: what one is too far behind to take is dropped, and counted once it has caught up.
 */
export function createLogger(level: string, output: Writable = process.stderr): Logger {
  let dropped = 0;
  const confess = (): void => {
    const lines = dropped;
    dropped = 0;
    log.error({ lines }, 'Lines of this log were dropped, since nobody read them');
  };
  const write = (line: string): void => {
    if (output.writableLength < MAX_UNREAD_BYTES) output.write(line);
    else if (dropped++ === 0) output.once('drain', confess);
  };
  const log = pino(
    {
      level,
      base: null,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    { write },
  );
  return log;
}
