import { DecklogError } from '../../../libs/contracts/index.js';

const [QUOTE, BACKSLASH, COMMA, BRACKET, BRACE] = Buffer.from('"\\,[{');

/**
 * For JSON that is yet to be parsed, when empty arrays and objects would take some thirty times their bytes.
 * It counts commas and opening brackets, since each value but the outermost follows one.
 */
export function requireFewValues(json: Buffer, limit: number, subject: string): void {
  if (json.length <= limit) return;
  let values = 1;
  let isInString = false;
  for (let index = 0; index < json.length && values <= limit; index += 1) {
    const byte = json[index];
    if (byte === QUOTE) isInString = !isInString;
    else if (byte === BACKSLASH) index += 1;
    else if (!isInString && (byte === COMMA || byte === BRACKET || byte === BRACE)) values += 1;
  }
  if (values > limit)
    throw new DecklogError('too_large', `${subject} can hold ${limit} values, at all depths together.`);
}
