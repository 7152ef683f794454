import { randomBytes } from 'node:crypto';

export const EVENT_BYTES = 256;

/** What Decklog and the peer can both do, each through its own public protocol. */
export interface RivalLog {
  pid: number | undefined;
  createStream(): Promise<RivalStream>;
  stop(): Promise<unknown>;
}

export interface WrittenLog {
  /** Of a server whose CPU time is reported. */
  pid?: number;
  createStream(): Promise<Pick<RivalStream, 'append'>>;
}

export interface RivalStream {
  /** One request, which resolves once the lines are durable. */
  append(lines: string[]): Promise<void>;
  /** Resolves, once it is live at the end of the stream, to the way to leave. */
  follow(onLine: (line: string) => void): Promise<() => void>;
  /** Parses every event from the start, and counts the lines. */
  replay(): Promise<number>;
}

const WORDS = Array.from({ length: 4096 }, (_, index) => randomBytes(1 + (index % 4)).toString('hex'));
const PROSE = Array.from(
  { length: 200_000 },
  () => WORDS[Math.floor(Math.random() ** 3 * WORDS.length)],
).join(' ');

/** Words of uneven frequency, so that neither a compressor nor the search index has it too easy. */
export function someText(bytes: number): string {
  const start = Math.floor(Math.random() * (PROSE.length - bytes));
  return PROSE.slice(start, start + bytes);
}

export function someLines(count: number): string[] {
  return Array.from({ length: count }, () => someText(EVENT_BYTES));
}

export async function fill(stream: RivalStream, lines: number, linesPerRequest: number): Promise<void> {
  for (let sent = 0; sent < lines; sent += linesPerRequest)
    await stream.append(someLines(Math.min(linesPerRequest, lines - sent)));
}
