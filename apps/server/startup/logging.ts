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
    destination({ dest: 2, sync: true }),
  );
}

/** What NestJS says of its own wiring is of use only when debugging. */
export function nestLogger(log: Logger): LoggerService {
  const at =
    (level: 'debug' | 'warn' | 'error') =>
    (message: unknown): void => {
      if (message instanceof Error) log[level]({ err: message }, message.message);
      else log[level](String(message));
    };
  return { log: at('debug'), warn: at('warn'), error: at('error') };
}
