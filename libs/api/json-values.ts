import { DecklogError } from '../contracts/index.js';

/**
 * For JSON that is yet to be parsed, when empty arrays and objects would take some thirty times their bytes.
 * It counts commas and opening brackets, since each value but the outermost follows one.
 */
export function requireFewValues(json: string, limit: number, subject: string): void {
  if (json.length <= limit) return;
  let values = 1;
  for (let index = 0; index < json.length && values <= limit; index += 1) {
    const character = json[index];
    if (character === '"') index = endOfString(json, index);
    else if (character === ',' || character === '[' || character === '{') values += 1;
  }
  if (values > limit)
    throw new DecklogError('too_large', `${subject} can hold ${limit} values, at all depths together.`);
}

/** A quote closes its string unless an odd number of backslashes stands before it. */
function endOfString(json: string, start: number): number {
  for (let end = json.indexOf('"', start + 1); end >= 0; end = json.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (json[end - backslashes - 1] === '\\') backslashes += 1;
    if (backslashes % 2 === 0) return end;
  }
  return json.length;
}
