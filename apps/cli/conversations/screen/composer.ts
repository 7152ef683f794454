import { createInterface, type Interface, type Key } from 'node:readline';
import { PassThrough } from 'node:stream';
import stringWidth from 'string-width';
import { cut, printable, styled } from './terminal.js';
import type { Footer } from './terminal.js';

const MARK = '› ';
/** readline would close itself or suspend the process on these. */
const KEPT_FROM_READLINE = ['c', 'z'];

/** The text being typed. readline edits it, with all its usual keys, but never sees the terminal. */
export class Composer {
  private readonly editor: Interface & { line: string; cursor: number } = createInterface({
    input: new PassThrough(),
    terminal: true,
    historySize: 0,
  });
  private readonly history: string[] = [];
  private recalled = 0;
  /** What was being typed before the history was browsed. */
  private setAside = '';

  get text(): string {
    return this.editor.line;
  }

  set text(text: string) {
    this.editor.line = text;
    this.editor.cursor = text.length;
  }

  get beforeCursor(): string {
    return this.editor.line.slice(0, this.editor.cursor);
  }

  /** Puts the text in place of all from `start` to the cursor. */
  replace(start: number, text: string): void {
    const { line, cursor } = this.editor;
    this.editor.line = line.slice(0, start) + text + line.slice(cursor);
    this.editor.cursor = start + text.length;
  }

  insert(text: string): void {
    this.replace(this.editor.cursor, text);
  }

  press(text: string | undefined, key: Key): void {
    if (key.name === 'up' || key.name === 'down') this.recall(key.name === 'up' ? -1 : 1);
    else if (key.name === 'enter' || key.name === 'return') this.insert('\n');
    else if (text && !/\p{Cc}/u.test(text)) this.insert(text);
    else if (!key.ctrl || !KEPT_FROM_READLINE.includes(key.name ?? '')) this.editor.write(null, key);
  }

  /** Empties the line. What was being typed before the history was browsed comes back. */
  take(): string {
    const { text } = this;
    this.text = this.recalled < this.history.length ? this.setAside : '';
    this.recalled = this.history.length;
    return text;
  }

  /** All that is typed and not submitted. */
  get unsubmitted(): string[] {
    return [...(this.recalled < this.history.length ? [this.setAside] : []), this.text];
  }

  remember(text: string): void {
    if (this.recalled === this.history.length) this.recalled += 1;
    this.history.push(text);
  }

  /** At most `height` rows, those around the cursor. */
  view(width: number, height: number): Footer {
    const room = width - MARK.length - 1;
    const layOut = (text: string): string[] => text.split('\n').flatMap((line) => cut(printable(line), room));
    // A large paste is laid out only as far as it can be seen.
    const { line, cursor } = this.editor;
    const start = Math.max(0, cursor - room * height * 2);
    const before = layOut(line.slice(start, cursor));
    const top = Math.max(0, before.length - height);
    const rows = layOut(line.slice(start, cursor + room * height)).slice(top, top + height);
    const firstMark = top + start === 0 ? styled('cyan', MARK) : styled('dim', '↑ ');
    return {
      rows: rows.map((row, index) => (index === 0 ? firstMark : '  ') + row),
      cursor: { row: before.length - 1 - top, column: MARK.length + stringWidth(before.at(-1) ?? '') },
    };
  }

  private recall(step: number): void {
    const index = this.recalled + step;
    if (index < 0 || index > this.history.length) return;
    if (this.recalled === this.history.length) this.setAside = this.text;
    this.recalled = index;
    this.text = this.history[index] ?? this.setAside;
  }
}
