import { DecklogError } from '../errors.js';

const NOT_IN_A_LINE = /[\p{Cc}\p{Zl}\p{Zp}]/gu;
const NOT_IN_LINES = /[^\P{Cc}\n\t]/gu;

export function requireOneLine(field: string, text: string, maxBytes = Infinity): void {
  requireClean(field, text, NOT_IN_A_LINE, 'one line, with no control character', maxBytes);
}

export function requireLines(field: string, text: string, maxBytes: number): void {
  requireClean(field, text, NOT_IN_LINES, 'free of control characters other than newline and tab', maxBytes);
}

/** The start of any text, made fit for a one-line field. */
export function asOneLine(text: string, maxBytes: number): string {
  const line = text.replace(NOT_IN_A_LINE, ' ').trim();
  return line.slice(0, new TextEncoder().encodeInto(line, new Uint8Array(maxBytes)).read);
}

/** The end of any text, where a failing command says why, made fit for a field of several lines. */
export function asLastLines(text: string, maxBytes: number): string {
  const bytes = new TextEncoder().encode(text.replace(/\r\n?/g, '\n').replace(NOT_IN_LINES, ''));
  // A character that the cut split decodes to replacement characters.
  return new TextDecoder().decode(bytes.subarray(-maxBytes)).replace(/^\uFFFD+/, '');
}

function requireClean(field: string, text: string, forbidden: RegExp, rule: string, maxBytes: number): void {
  const found = text.search(forbidden);
  if (found >= 0) {
    const code = text.charCodeAt(found).toString(16).toUpperCase().padStart(4, '0');
    throw new DecklogError('invalid_input', `${field} must be ${rule}, but has U+${code}`);
  }
  const { length } = new TextEncoder().encode(text);
  if (length > maxBytes)
    throw new DecklogError(
      'invalid_input',
      `${field} is ${length} bytes of UTF-8, over its limit of ${maxBytes}`,
    );
}
