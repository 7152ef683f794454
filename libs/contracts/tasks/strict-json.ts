import { visit } from 'jsonc-parser';
import { DecklogError } from '../errors.js';

/** Deeper than any result or payload. The visitor recurses, so it must not follow a document all the way down. */
const MAX_DEPTH = 16;
const MAX_SHOWN_PATH = 200;

/** `JSON.parse` for a format whose field names are all lower case. It refuses other names, and repeated ones. */
export function parseStrictJson(text: string, subject: string): unknown {
  const value = parseJson(text, subject);
  const open: Set<string>[] = [];
  const refuse = (path: (string | number)[], problem: string): never => {
    const field = [subject, ...path].join('.').slice(0, MAX_SHOWN_PATH);
    throw new DecklogError('invalid_input', `${field} ${problem}`);
  };
  const enter = (
    _offset: number,
    _length: number,
    _line: number,
    _column: number,
    path: () => (string | number)[],
  ): void => {
    if (open.push(new Set()) > MAX_DEPTH) refuse(path(), 'is nested too deeply');
  };
  const leave = (): void => void open.pop();
  visit(text, {
    onObjectBegin: enter,
    onArrayBegin: enter,
    onObjectEnd: leave,
    onArrayEnd: leave,
    onObjectProperty(name, _offset, _length, _line, _column, path) {
      const names = open.at(-1);
      if (names?.has(name)) refuse([...path(), name], 'is a duplicate key');
      if (name !== name.toLowerCase()) refuse([...path(), name], 'is not a field: names are lower case');
      names?.add(name);
    },
  });
  return value;
}

function parseJson(text: string, subject: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new DecklogError('invalid_input', `${subject} is not JSON: ${(error as Error).message}`);
  }
}
