import type { CopiedRow, Gap } from '../../contracts/imports.js';
import { ownField } from '../../contracts/json-values.js';
import type { Fields, NativeMessage } from '../harnesses/history-format.js';

/** A shorter text takes less room than its gap. */
const MIN_GAP_CODE_UNITS = 128;

/** Tool results are most of a history. This empties them in a row's copy, so that they are stored only once. */
export function leaveGaps(copy: Fields, messages: NativeMessage[]): Gap[] {
  const gaps: Gap[] = [];
  messages.forEach(({ blocks: [result] }, index) => {
    if (result?.type !== 'tool-result' || result.text.length < MIN_GAP_CODE_UNITS) return;
    const path = takeOut(copy, result.text);
    if (path) gaps.push({ path, back: messages.length - 1 - index });
  });
  return gaps;
}

/** Gives the row as it was, or nothing if a gap does not fit it. */
export function withGapsFilled(
  { row, place, gaps = [] }: CopiedRow,
  resultAt: (place: number) => string | undefined,
): object | undefined {
  for (const { path, back } of gaps) {
    const holder = path.slice(0, -1).reduce(ownField, row);
    const [key = '', result] = [path.at(-1), resultAt(place - back)];
    if (ownField(holder, key) !== '' || result === undefined) return undefined;
    (holder as Fields)[key] = result;
  }
  return row;
}

function takeOut(holder: Fields, text: string): string[] | undefined {
  for (const key of Object.keys(holder)) {
    const value = holder[key];
    if (value === text) {
      holder[key] = '';
      return [key];
    }
    const path = typeof value === 'object' && value !== null && takeOut(value as Fields, text);
    if (path) return [key, ...path];
  }
  return undefined;
}
