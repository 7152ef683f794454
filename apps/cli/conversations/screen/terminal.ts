import { emitKeypressEvents, type Key } from 'node:readline';
import { styleText } from 'node:util';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { neutralise } from '../../terminal/output.js';

export interface Footer {
  rows: string[];
  cursor: { row: number; column: number };
}

export type KeyListener = (text: string | undefined, key: Key) => void;

const NO_FOOTER: Footer = { rows: [], cursor: { row: 0, column: 0 } };
const MIN_COLUMNS = 20;
const PASTE_MARKS = { on: '\x1b[?2004h', off: '\x1b[?2004l' };
const AUTO_WRAP = { on: '\x1b[?7h', off: '\x1b[?7l' };
const CURSOR = { on: '\x1b[?25h', off: '\x1b[?25l' };
/** Row by row, since tmux copies the screen to the scrollback when all of it is erased at once. */
const ERASE = { row: '\r\x1b[K', below: '\x1b[J', all: '\x1b[H\x1b[2J\x1b[3J' };

/**
 * Finished output goes to the terminal's own scrollback, where it can be searched and copied.
 * Below it is a footer that is drawn anew on each change. Without a terminal there is no footer.
 */
export class Terminal {
  readonly isInteractive = process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== 'dumb';
  private footer = NO_FOOTER;

  get width(): number {
    return Math.max(process.stdout.columns || 100, MIN_COLUMNS);
  }

  get height(): number {
    return process.stdout.rows || 24;
  }

  open(onKey: KeyListener, onResize: () => void): void {
    if (!this.isInteractive) return;
    emitKeypressEvents(process.stdin);
    process.stdin.setRawMode(true).on('keypress', onKey);
    process.stdout.on('resize', onResize).write(PASTE_MARKS.on);
    process.once('exit', this.close);
  }

  readonly close = (): void => {
    if (!this.isInteractive) return;
    process.off('exit', this.close);
    this.draw([], NO_FOOTER);
    process.stdout.removeAllListeners('resize').write(PASTE_MARKS.off);
    process.stdin.removeAllListeners('keypress').setRawMode(false).pause();
  };

  /** Erases the screen and the scrollback. */
  wipe(): void {
    if (this.isInteractive) process.stdout.write(ERASE.all);
    this.footer = NO_FOOTER;
  }

  draw(finished: string[], footer: Footer): void {
    const output = finished.map((row) => `${row}\n`).join('');
    if (!this.isInteractive) {
      process.stdout.write(output);
      return;
    }
    const erase = up(this.rowsAboveCursor()) + ERASE.row + ` ${ERASE.below}\r`;
    // A row that is wider than we measured must not wrap, or the next erase would miss its top.
    const rows = AUTO_WRAP.off + footer.rows.join('\n') + AUTO_WRAP.on;
    const { row, column } = footer.cursor;
    const place = `${up(footer.rows.length - 1 - row)}\x1b[${column + 1}G`;
    process.stdout.write(CURSOR.off + erase + output + rows + place + CURSOR.on);
    this.footer = footer;
  }

  /** A terminal that has been made narrower has folded the rows that we drew. */
  private rowsAboveCursor(): number {
    const { rows, cursor } = this.footer;
    const heights = rows.slice(0, cursor.row).map((row) => Math.ceil(stringWidth(row) / this.width) || 1);
    return heights.reduce((sum, height) => sum + height, Math.floor(cursor.column / this.width));
  }
}

function up(rows: number): string {
  return rows > 0 ? `\x1b[${rows}A` : '';
}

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
