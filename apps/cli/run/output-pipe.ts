import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { constants, openSync, unlinkSync } from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';

/** Output with no line end is reported once there is this much of it. */
const MAX_UNFINISHED_CHARACTERS = 64 * 1024;

/** Node's own "pipes" are sockets, on which a command's `echo > /dev/stderr` fails. */
export function openPipe(): { reader: Readable; writer: number } {
  const path = join(tmpdir(), `decklog-pipe-${randomUUID()}`);
  execFileSync('mkfifo', ['-m', '600', path], { stdio: 'pipe' });
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const writer = openSync(path, constants.O_WRONLY);
  unlinkSync(path);
  return { reader: new Socket({ fd, writable: false }), writer };
}

/** Passes the bytes on unchanged, and gives their text to `log` in whole lines. Resolves at their end. */
export function relay(reader: Readable, destination: Writable, log: (text: string) => void): Promise<void> {
  const decoder = new StringDecoder();
  let unfinished = '';
  reader.pipe(destination, { end: false });
  // The command then meets the closed pipe that it would have met without us.
  destination.once('error', () => reader.destroy());
  reader.on('data', (bytes: Buffer) => {
    const text = unfinished + decoder.write(bytes);
    const lineEnd = text.lastIndexOf('\n') + 1;
    const end = text.length - lineEnd > MAX_UNFINISHED_CHARACTERS ? text.length : lineEnd;
    if (end > 0) log(text.slice(0, end));
    unfinished = text.slice(end);
  });
  return new Promise((resolve) => {
    reader.once('close', () => {
      const rest = unfinished + decoder.end();
      if (rest) log(rest);
      resolve();
    });
  });
}
