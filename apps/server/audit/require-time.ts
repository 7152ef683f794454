import { isISO8601, isRFC3339 } from 'class-validator';
import { DecklogError } from '../../../libs/contracts/index.js';

/** A time without its zone is refused: the server's need not be the caller's. */
export function requireTime(name: string, text: string): Date {
  const time = new Date(text);
  if (isRFC3339(text) && isISO8601(text, { strict: true }) && !Number.isNaN(time.getTime())) return time;
  throw new DecklogError(
    'invalid_input',
    `${name} must be a time with its zone, such as 2026-03-17T09:30:00Z.`,
  );
}
