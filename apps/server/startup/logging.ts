import type { LoggerService } from '@nestjs/common';
import { destination, pino, stdTimeFunctions, type Logger } from 'pino';

/** JSON lines on standard error, which leaves standard output to what a person or a script asked for. */
export function createLogger(level: string): Logger {
  return pino(
    {
      level,
      base: null,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    // A full disk under standard error must not end the server. The lines are written once there is room.
    destination({ dest: 2, sync: true }).on('error', () => undefined),
  );
}

/** NestJS narrates its wiring and repeats errors that it also throws, so only an error that it swallows is a warning. */
export function nestLogger(log: Logger): LoggerService {
  const write = (message: unknown): void =>
    message instanceof Error ? log.warn({ err: message }, message.message) : log.debug(String(message));
  return { log: write, warn: write, error: write };
}
