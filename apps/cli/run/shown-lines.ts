import { StringDecoder } from 'node:string_decoder';
import { plainLine } from '../../../libs/contracts/executions/text.js';

/** Output with no line end is reported once there is this much of it. */
const MAX_UNFINISHED_CHARACTERS = 64 * 1024;
const FRAME_MS = 500;
/** The ways back to the start of the line, over which a progress bar then draws. */
// eslint-disable-next-line no-control-regex -- One is a terminal's escape.
const RETURN = /\r|\x1b\[[01]?G/;

/** Turns output into lines as a terminal leaves them. One that is drawn over and over is also given as it changes. */
export class ShownLines {
  private readonly decoder = new StringDecoder();
  private unfinished = '';
  /** The frame of the unfinished line that was given last. */
  private given: string | undefined;
  private nextFrame: NodeJS.Timeout | undefined;

  constructor(private readonly log: (text: string) => void) {}

  add(bytes: Buffer): void {
    const text = this.unfinished + this.decoder.write(bytes);
    const lineEnd = text.lastIndexOf('\n') + 1;
    if (lineEnd > 0) this.give(text.slice(0, lineEnd));
    this.unfinished = text.slice(lineEnd);
    if (RETURN.test(this.unfinished)) {
      const frames = this.unfinished.split(RETURN);
      const drawing = frames.pop() ?? '';
      this.unfinished = `${lastShown(frames)}\r${drawing}`;
      this.nextFrame ??= setTimeout(() => this.giveFrame(), FRAME_MS);
    }
    if (this.unfinished.length > MAX_UNFINISHED_CHARACTERS) this.giveUnfinished();
  }

  end(): void {
    clearTimeout(this.nextFrame);
    this.unfinished += this.decoder.end();
    if (this.unfinished) this.giveUnfinished();
  }

  private giveUnfinished(): void {
    this.give(`${this.unfinished}\n`);
    this.unfinished = '';
  }

  private give(ended: string): void {
    if (!RETURN.test(ended)) this.log(ended);
    else {
      const lines = ended.split('\n').map((line) => lastShown(line.split(RETURN)));
      if (lines[0] === this.given) lines.shift();
      if (lines.length > 1) this.log(lines.join('\n'));
    }
    this.given = undefined;
  }

  private giveFrame(): void {
    this.nextFrame = undefined;
    const frame = RETURN.test(this.unfinished) ? lastShown(this.unfinished.split(RETURN)) : '';
    if (frame !== '' && frame !== this.given) this.log((this.given = frame));
  }
}

function lastShown(frames: string[]): string {
  return frames.findLast((frame) => plainLine(frame).trim() !== '') ?? '';
}
