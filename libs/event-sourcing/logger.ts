import type { Logger as Pino } from 'pino';

/** The server's own log of what it does, which is not the event log. */
export type Logger = Pino;
/** NestJS injects by class, so the type has one of its name. */
// eslint-disable-next-line @typescript-eslint/no-extraneous-class
export const Logger = class {};
