import { digestOf } from '../../contracts/digest.js';
import type { Piece, TextInBlob } from '../records/stored-text.js';

/**
 * Each save repeats the pieces, and a new blob repeats the text. For a person who types on, the sum is least
 * where the pieces may grow to about this many times the square root of the text's length.
 */
const PIECES_PER_ROOT = 16;

/** The text as an edit of one that is in a blob, unless they differ so much that it needs a blob of its own. */
export function asEdit(stored: TextInBlob, earlier: string, text: string): TextInBlob | undefined {
  const { head, tail } = sharedEnds(earlier, text);
  const before = stored.pieces ?? [[0, earlier.length]];
  const pieces = merged([
    ...slice(before, 0, head),
    text.slice(head, text.length - tail),
    ...slice(before, earlier.length - tail, earlier.length),
  ]);
  const isSmall = JSON.stringify(pieces).length <= PIECES_PER_ROOT * Math.sqrt(text.length);
  return isSmall ? { blob: stored.blob, digest: digestOf(text), pieces } : undefined;
}

export function joinPieces(pieces: Piece[], ofBlob: string): string {
  return pieces.map((piece) => (typeof piece === 'string' ? piece : ofBlob.slice(...piece))).join('');
}

/** How many code units the two begin and end with alike. Neither stretch ends inside a surrogate pair. */
function sharedEnds(first: string, second: string): { head: number; tail: number } {
  const most = Math.min(first.length, second.length);
  let head = 0;
  while (head < most && first[head] === second[head]) head += 1;
  if (/[\ud800-\udbff]/.test(first.charAt(head - 1))) head -= 1;
  let tail = 0;
  while (head + tail < most && first.at(-1 - tail) === second.at(-1 - tail)) tail += 1;
  if (/[\udc00-\udfff]/.test(first.charAt(first.length - tail))) tail -= 1;
  return { head, tail };
}

function slice(pieces: Piece[], start: number, end: number): Piece[] {
  let offset = 0;
  return pieces.flatMap((piece): Piece[] => {
    const length = typeof piece === 'string' ? piece.length : piece[1] - piece[0];
    const [from, to] = [Math.max(start - offset, 0), Math.min(end - offset, length)];
    offset += length;
    if (from >= to) return [];
    return [typeof piece === 'string' ? piece.slice(from, to) : [piece[0] + from, piece[0] + to]];
  });
}

function merged(pieces: Piece[]): Piece[] {
  const apart: Piece[] = [];
  for (const piece of pieces.filter((one) => one !== '')) {
    const last = apart.at(-1);
    if (typeof last === 'string' && typeof piece === 'string') apart[apart.length - 1] = last + piece;
    else apart.push(piece);
  }
  return apart;
}
