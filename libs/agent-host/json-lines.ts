import { isObject, parsedJson } from '../contracts/json-values.js';

const MAX_LINE_BYTES = 64 * 1024 * 1024;

const LINE_FEED = 0x0a;
const decoder = new TextDecoder();

export type JsonLine = { number: number; text: string } & ({ value: object } | { problem: string });

/**
 * Splits on \n alone. `readline` also splits on U+2028 and U+2029, which are legal inside a JSON string and
 * which a harness may write raw. A line is decoded only once it is whole, so a chunk may end inside a character.
 */
export async function* readJsonLines(
  chunks: AsyncIterable<Uint8Array>,
  maxLineBytes = MAX_LINE_BYTES,
): AsyncGenerator<JsonLine> {
  let pieces: Uint8Array[] = [];
  let size = 0;
  let number = 0;

  function take(piece: Uint8Array): void {
    size += piece.length;
    if (size > maxLineBytes) pieces = [];
    else pieces.push(piece);
  }

  function* endLine(): Generator<JsonLine> {
    const text = decoder.decode(pieces.length === 1 ? pieces[0] : Buffer.concat(pieces));
    const tooLong = size > maxLineBytes;
    [pieces, size, number] = [[], 0, number + 1];
    if (tooLong) yield { number, problem: `is longer than ${maxLineBytes} bytes`, text };
    else if (text.trim() !== '') yield parse(text, number);
  }

  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED, start)) {
      take(chunk.subarray(start, end));
      yield* endLine();
      start = end + 1;
    }
    take(chunk.subarray(start));
  }
  yield* endLine();
}

function parse(text: string, number: number): JsonLine {
  const value = parsedJson(text);
  if (isObject(value)) return { number, value, text };
  return { number, problem: value === undefined ? 'is not JSON' : 'is not a JSON object', text };
}
