import { DecklogError } from '../../../contracts/index.js';

/** Far below the depth at which hashing or serialising a value would run out of stack. */
const MAX_DEPTH = 128;

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A copy with each string and key changed. It refuses a value that the log could not hold. */
export function mapStrings(
  value: unknown,
  change: (text: string) => string,
  subject: string,
  depth = 0,
): unknown {
  if (depth > MAX_DEPTH)
    throw new DecklogError('invalid_input', `${subject} is nested more than ${MAX_DEPTH} levels deep.`);
  if (typeof value === 'number' && !Number.isFinite(value))
    throw new DecklogError('invalid_input', `${subject} holds a number that is too large.`);
  const inner = (item: unknown): unknown => mapStrings(item, change, subject, depth + 1);
  if (Array.isArray(value)) return value.map(inner);
  if (isObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), inner(item)]));
  return typeof value === 'string' ? change(value) : value;
}

export function requireStorable(value: unknown, subject: string): void {
  mapStrings(value, (text) => text, subject);
}

/** The value and everything within it. */
export function* partsOf(value: unknown): Generator {
  yield value;
  if (typeof value === 'object' && value !== null)
    for (const item of Object.values(value)) yield* partsOf(item);
}
