/* eslint-disable no-control-regex -- Finding control characters is this file's job. */

export const MAX_LINE_CHARACTERS = 2000;
const MAX_PARAGRAPH_CHARACTERS = 16_000;

/** CSI, OSC up to its terminator, and any other ESC with the character after it. */
const ESCAPES = /\x1b(?:\[[^@-~]*[@-~]?|\][^]*?(?:\x07|\x1b\\|$)|[^]?)/gu;
const CONTROLS = /[\x00-\x08\x0a-\x1f\x7f-\x9f]/g;
const WHOLE_PIECES = new RegExp(`[^]{1,${MAX_LINE_CHARACTERS - 1}}`, 'gu');

/** Drops terminal escapes, and turns every control character but tab into a space. */
export function plainLine(text: string): string {
  return text.search(CONTROLS) < 0 ? text : text.replace(ESCAPES, '').replace(CONTROLS, ' ');
}

/** The same, with line ends kept. */
export function plainLines(text: string): string {
  return text.split(/\r?\n/).map(plainLine).join('\n');
}

export function sanitiseLine(text: string): string {
  return cut(plainLine(text), MAX_LINE_CHARACTERS);
}

export function sanitiseParagraph(text: string): string {
  return cut(plainLines(text), MAX_PARAGRAPH_CHARACTERS);
}

/** A line as plain pieces, each short enough that sanitising takes nothing from it. */
export function piecesOfLine(line: string): string[] {
  const plain = plainLine(line);
  return plain.length < MAX_LINE_CHARACTERS ? [plain] : (plain.match(WHOLE_PIECES) ?? []);
}

function cut(text: string, limit: number): string {
  if (text.length < limit) return text;
  const codePoints = Array.from(text.slice(0, 2 * limit));
  return codePoints.length < limit ? text : `${codePoints.slice(0, limit - 1).join('')}…`;
}
