import type { ContentBlock } from './history.js';
import { MAX_BLOCKS } from './limits.js';

type Unplaced<B> = B extends unknown ? Omit<B, 'block' | 'fragment' | 'lastFragment'> : never;

/** A block of any size, before it is split to fit the contract. */
export type WholeBlock = Unplaced<ContentBlock>;

/** JSON takes up to 6 bytes for a code unit, so a part of this size always fits one append. */
export const MAX_PART_CODE_UNITS = 64 * 1024;

export function textOf(block: WholeBlock): string {
  switch (block.type) {
    case 'tool-call':
      return block.argumentsText;
    case 'compaction':
      return block.summary;
    case 'attachment':
      return '';
    default:
      return block.text;
  }
}

export function withText<B extends WholeBlock>(block: B, text: string): B {
  switch (block.type) {
    case 'tool-call':
      return { ...block, argumentsText: text };
    case 'compaction':
      return { ...block, summary: text };
    case 'attachment':
      return block;
    default:
      return { ...block, text };
  }
}

/** Splits between code points, never inside a surrogate pair. Empty text gives one empty piece. */
export function splitText(text: string, maxCodeUnits = MAX_PART_CODE_UNITS): string[] {
  const pieces: string[] = [];
  let start = 0;
  do {
    let end = start + maxCodeUnits;
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end -= 1;
    pieces.push(text.slice(start, end));
    start = end;
  } while (start < text.length);
  return pieces;
}

/** The content of each entry of a message. There is always at least one part, and nothing is cut. */
export function splitIntoParts(blocks: WholeBlock[]): ContentBlock[][] {
  let part: ContentBlock[] = [];
  let partSize = 0;
  const parts = [part];
  for (const fragment of blocks.flatMap(fragmentsOf)) {
    const size = textOf(fragment).length;
    if (part.length === MAX_BLOCKS || partSize + size > MAX_PART_CODE_UNITS) {
      part = [];
      partSize = 0;
      parts.push(part);
    }
    part.push(fragment);
    partSize += size;
  }
  return parts;
}

function fragmentsOf(whole: WholeBlock, block: number): ContentBlock[] {
  return splitText(textOf(whole)).map((text, fragment, pieces) =>
    Object.assign({}, withText(whole, text), {
      block,
      fragment,
      lastFragment: fragment === pieces.length - 1,
    }),
  );
}
