import { basename } from 'node:path';
import { plainLine } from '../../../libs/contracts/executions/text.js';
import { neutralise } from '../terminal/output.js';

const TERMINAL_INTERVAL_MS = 100;
const LOG_INTERVAL_MS = 5000;
const ERASE_LINE = '\r\x1b[K';

/** One line on a terminal that rewrites itself. Anywhere else, a line every few seconds. */
export class ProgressLine {
  private shownAt = performance.now();

  constructor(private readonly files: number) {}

  show(index: number, file: string, readBytes: number, size: number): void {
    const { isTTY, columns } = process.stderr;
    if (performance.now() - this.shownAt < (isTTY ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS)) return;
    this.shownAt = performance.now();
    const percent = Math.min(100, Math.floor((100 * readBytes) / size));
    const text = neutralise(
      plainLine(
        `[${index + 1}/${this.files}] ${percent}% of ${(size / 1e6).toFixed(1)} MB, ${basename(file)}`,
      ),
    );
    process.stderr.write(isTTY ? ERASE_LINE + text.slice(0, (columns || 80) - 1) : `${text}\n`);
  }

  erase(): void {
    if (process.stderr.isTTY) process.stderr.write(ERASE_LINE);
  }
}
