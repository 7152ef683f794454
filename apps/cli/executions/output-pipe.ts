import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { constants, fstatSync, openSync, readSync, unlinkSync } from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { setTimeout as delay } from 'node:timers/promises';
import { plainLine } from '../../../libs/contracts/executions/text.js';

/** For a filter such as `> >(tee log)`, which ends a moment after the command. */
const LAST_OUTPUT_MS = 500;
/** The most that Linux lets an ordinary program's pipe hold. */
const MAX_PIPE_BYTES = 1024 * 1024;

/** Node's own "pipes" are sockets, on which a command's `echo > /dev/stderr` fails. */
export function makePipes(count: number): string[] {
  const paths = Array.from({ length: count }, () => join(tmpdir(), `decklog-pipe-${randomUUID()}`));
  execFileSync('mkfifo', ['-m', '600', ...paths], { stdio: 'pipe' });
  return paths;
}

/** One of a command's two outputs. It passes the bytes on unchanged, and gives their lines to `log`. */
export class OutputPipe {
  /** The command's end. */
  readonly writer: number;
  private readonly fd: number;
  private readonly reader: Socket;
  private readonly lines: ShownLines;
  private readonly closed: Promise<unknown>;

  constructor(
    path: string,
    private readonly destination: NodeJS.WriteStream & { fd: number },
    log: (text: string) => void,
  ) {
    this.fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    this.writer = openSync(path, constants.O_WRONLY);
    unlinkSync(path);
    this.lines = new ShownLines(log);
    this.reader = new Socket({ fd: this.fd, writable: false });
    this.reader.on('data', (bytes: Buffer) => this.lines.add(bytes)).pipe(destination, { end: false });
    this.closed = new Promise((resolve) => this.reader.once('close', resolve));
    // The command then meets the closed pipe that it would have met without us.
    destination.once('error', () => this.reader.destroy());
  }

  /** Call it once the command has ended. What that left running may hold the pipe for good, and is not waited for. */
  async finish(): Promise<void> {
    await Promise.race([this.closed, delay(LAST_OUTPUT_MS, undefined, { ref: false })]);
    if (!this.reader.destroyed) {
      this.takeWhatIsWritten();
      this.handOver();
      this.reader.destroy();
    }
    this.lines.end();
  }

  /** A slow reader of ours has held it up. */
  private takeWhatIsWritten(): void {
    this.reader.unpipe();
    for (let held: unknown; (held = this.reader.read()) !== null;) this.destination.write(held as Buffer);
    const room = Buffer.alloc(MAX_PIPE_BYTES);
    try {
      const bytes = room.subarray(0, readSync(this.fd, room));
      this.lines.add(bytes);
      this.destination.write(bytes);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error;
    }
  }

  /** With no reader, a background process would die at its next word. Whoever reads us by a pipe must see that end. */
  private handOver(): void {
    const stats = fstatSync(this.destination.fd);
    const onward = stats.isFIFO() || stats.isSocket() ? 'ignore' : this.destination.fd;
    spawn('cat', { stdio: [this.fd, onward, 'ignore'], detached: true })
      .on('error', () => undefined)
      .unref();
  }
}

/** Output with no line end is reported once there is this much of it. */
const MAX_UNFINISHED_CHARACTERS = 64 * 1024;
const FRAME_MS = 500;
/** The ways back to the start of the line, over which a progress bar then draws. */
// eslint-disable-next-line no-control-regex -- One is a terminal's escape.
const RETURN = /\r|\x1b\[[01]?G/;

/** Turns output into lines as a terminal leaves them. One that is drawn over and over is also given as it changes. */
class ShownLines {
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
