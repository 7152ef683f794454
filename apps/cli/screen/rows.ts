import { styleText } from 'node:util';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { neutralise } from '../output.js';

export type Style = 'bold' | 'dim' | 'cyan' | 'green' | 'red' | 'yellow';

/** One line of anyone's text, before it is neutralised and fitted to the terminal. */
export interface Line {
  text: string;
  /** Stands before the first row. Later rows are indented by as much. */
  mark?: string;
  style?: Style;
  /** Cut short at one row. */
  brief?: boolean;
}

export interface Size {
  width: number;
  height: number;
}

export const BLANK: Line = { text: '' };

export function styled(style: Style | undefined, text: string): string {
  return style && text ? styleText(style, text, { stream: process.stdout }) : text;
}

export function linesOf(text: string, look: Omit<Line, 'text'> = {}): Line[] {
  return text.split(/\r?\n/).map((line) => ({ ...look, text: line }));
}

export function rowsOf({ text, mark = '', style, brief }: Line, width: number): string[] {
  const room = width - mark.length;
  // A brief line may be megabytes long, and only its start is measured.
  const safe = printable(brief ? text.slice(0, room * 4) : text);
  const rows = fitted(safe, room, brief);
  const indent = ' '.repeat(mark.length);
  return rows.map((row, index) => styled(style, index === 0 ? mark + row : indent + row.replace(/^ /, '')));
}

export function printable(line: string): string {
  return neutralise(line.replaceAll('\t', '    ').replaceAll('\n', ' '));
}

/** Breaks at the width, and unlike word wrapping keeps every character as it is. */
export function cut(text: string, width: number): string[] {
  const rows: string[] = [];
  let row = '';
  let used = 0;
  for (const character of text) {
    const columns = stringWidth(character);
    if (used + columns > width) {
      rows.push(row);
      [row, used] = ['', 0];
    }
    row += character;
    used += columns;
  }
  return [...rows, row];
}

function fitted(text: string, width: number, brief = false): string[] {
  if (stringWidth(text) <= width) return [text];
  return brief
    ? [`${cut(text, width - 1)[0] ?? ''}…`]
    : wrapAnsi(text, width, { hard: true, trim: false }).split('\n');
}
