import { DecklogError } from '../../contracts/errors.js';

/** Parses NDJSON as it arrives. Only `\n` ends a line: JSON strings may hold U+2028. */
export async function* jsonLines<Line>(response: Response): AsyncGenerator<Line> {
  let unfinished = '';
  for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
    const lines = text.split('\n');
    lines[0] = unfinished + (lines[0] ?? '');
    unfinished = lines.pop() ?? '';
    for (const line of lines) yield JSON.parse(line) as Line;
  }
  if (unfinished) {
    const remedy = 'Read on with `after` set to the last revision received.';
    throw new DecklogError('unavailable', 'The stream ended in the middle of a line.', remedy);
  }
}
