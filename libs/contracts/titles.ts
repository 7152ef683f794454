import { splitText } from './chat/content-parts.js';
import { MAX_TITLE_CHARACTERS } from './chat/limits.js';

export function titleFrom(text: string, maxCodeUnits = MAX_TITLE_CHARACTERS): string {
  const line = text.slice(0, 10_000).replace(/\s+/g, ' ').trim();
  const [start = '', ...rest] = splitText(line, maxCodeUnits - 1);
  if (rest.length === 0) return start;
  // If the cut fell inside a pasted secret, withholding would not find the part that is left.
  return `${/^[!-~]/.test(rest[0] ?? '') ? start.replace(/[!-~]+$/, '') : start}…`;
}
