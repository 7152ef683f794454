import { digestOf } from '../../../contracts/digest.js';

/** Longer text goes to a blob, so that events fit an append and the state stays small. */
export const MAX_INLINE_CODE_UNITS = 8192;

/** Text of its own, or a stretch of a blob's text, which is the text's own blob unless it names another. */
export type Piece = string | { start: number; end: number; blob?: string };

/** The blob holds the text as a JSON string, which keeps even a lone surrogate. */
interface TextInBlob {
  blob: string;
  digest: string;
  /** Set where the text is an edit of the blob's: these, joined, are the text. */
  pieces?: Piece[];
}

export type StoredText = string | TextInBlob;

/** Names where the text will be. Whoever appends an event with the reference writes the blob first. */
export function storedText(text: string, blob: string): StoredText {
  return text.length <= MAX_INLINE_CODE_UNITS ? text : { blob, digest: digestOf(text) };
}

export function digestOfText(text: StoredText): string {
  return typeof text === 'string' ? digestOf(text) : text.digest;
}

/**
 * Each save repeats the pieces, and after a few further blobs the text is stored whole again. To keep the sum small,
 * the pieces may grow to this many times the square root of the text's length.
 */
const PIECES_PER_ROOT = 16;
/** Each is read whenever the text is. */
const MAX_FURTHER_BLOBS = 8;
const LOW_SURROGATE = /[\udc00-\udfff]/;
const ANCHOR_LENGTH = 64;
const MAX_SPLITS_IN_DEPTH = 5;

/** How a text is stored, and what must first be written to a new blob. */
export interface TextToStore {
  stored: StoredText;
  ofNewBlob?: string;
}

/** The text as an edit of one that is in a blob, unless they differ so much that it is better stored whole. */
export function asEdit(
  stored: TextInBlob,
  earlier: string,
  text: string,
  newBlob: string,
): TextToStore | undefined {
  const before = stored.pieces ?? [{ start: 0, end: earlier.length }];
  const pieces = merged(
    compare(earlier, text, 0, MAX_SPLITS_IN_DEPTH).flatMap((piece) =>
      typeof piece === 'string' ? piece : slice(before, piece.start, piece.end),
    ),
  );
  const isSmall = (some: Piece[]): boolean =>
    JSON.stringify(some).length <= PIECES_PER_ROOT * Math.sqrt(text.length);
  const edit = { blob: stored.blob, digest: digestOf(text) };
  if (isSmall(pieces)) return { stored: { ...edit, pieces } };

  let ofNewBlob = '';
  const moved = pieces.map((piece): Piece => {
    if (typeof piece !== 'string') return piece;
    ofNewBlob += piece;
    return { start: ofNewBlob.length - piece.length, end: ofNewBlob.length, blob: newBlob };
  });
  const blobs = new Set(moved.flatMap((piece) => (typeof piece === 'string' ? [] : (piece.blob ?? []))));
  const isWorthIt =
    ofNewBlob.length < text.length * 0.75 && blobs.size <= MAX_FURTHER_BLOBS && isSmall(moved);
  return isWorthIt ? { stored: { ...edit, pieces: moved }, ofNewBlob } : undefined;
}

export async function joinPieces(
  { blob, pieces }: TextInBlob,
  read: (blob: string) => Promise<string>,
): Promise<string> {
  if (!pieces) return read(blob);
  const texts = new Map<string, string>();
  let whole = '';
  for (const piece of pieces) {
    if (typeof piece === 'string') whole += piece;
    else {
      const source = piece.blob ?? blob;
      const text = texts.get(source) ?? (await read(source));
      texts.set(source, text);
      whole += text.slice(piece.start, piece.end);
    }
  }
  return whole;
}

/**
 * The later text as new text and stretches of the earlier, which begins at `offset`. Unlike the shortest diff, this
 * takes a few passes whatever it is given: it drops the ends that they share, and splits at a stretch that both have.
 */
function compare(earlier: string, later: string, offset: number, depth: number): Piece[] {
  const { head, tail } = sharedEnds(earlier, later);
  const [removed, added] = [
    earlier.slice(head, earlier.length - tail),
    later.slice(head, later.length - tail),
  ];
  const [start, end] = [offset + head, offset + earlier.length];
  const [from, to] = (depth > 0 && anchorIn(removed, added)) || [];
  const between =
    from === undefined
      ? [added]
      : [
          ...compare(removed.slice(0, from), added.slice(0, to), start, depth - 1),
          ...compare(removed.slice(from), added.slice(to), start + from, depth - 1),
        ];
  return [{ start: offset, end: start }, ...between, { start: end - tail, end }];
}

/** The middle of the first text, and the place nearest to the middle of the second where that goes on alike. */
function anchorIn(first: string, second: string): [number, number] | undefined {
  if (first.length < 2 * ANCHOR_LENGTH) return undefined;
  const half = Math.floor(first.length / 2);
  const from = LOW_SURROGATE.test(first.charAt(half)) ? half - 1 : half;
  const [anchor, middle] = [first.slice(from, from + ANCHOR_LENGTH), Math.floor(second.length / 2)];
  const [to] = [second.indexOf(anchor, middle), second.lastIndexOf(anchor, middle)]
    .filter((place) => place >= 0)
    .sort((one, other) => Math.abs(one - middle) - Math.abs(other - middle));
  return to === undefined ? undefined : [from, to];
}

/** How many code units the two begin and end with alike. Neither stretch ends inside a surrogate pair. */
function sharedEnds(first: string, second: string): { head: number; tail: number } {
  const most = Math.min(first.length, second.length);
  let head = 0;
  while (head < most && first[head] === second[head]) head += 1;
  if (/[\ud800-\udbff]/.test(first.charAt(head - 1))) head -= 1;
  let tail = 0;
  while (head + tail < most && first.at(-1 - tail) === second.at(-1 - tail)) tail += 1;
  if (LOW_SURROGATE.test(first.charAt(first.length - tail))) tail -= 1;
  return { head, tail };
}

function slice(pieces: Piece[], start: number, end: number): Piece[] {
  let offset = 0;
  return pieces.flatMap((piece): Piece[] => {
    const length = typeof piece === 'string' ? piece.length : piece.end - piece.start;
    const [from, to] = [Math.max(start - offset, 0), Math.min(end - offset, length)];
    offset += length;
    if (from >= to) return [];
    return [
      typeof piece === 'string'
        ? piece.slice(from, to)
        : { ...piece, start: piece.start + from, end: piece.start + to },
    ];
  });
}

function merged(pieces: Piece[]): Piece[] {
  const apart: Piece[] = [];
  for (const piece of pieces.filter((one) => one !== '')) {
    const last = apart.at(-1);
    if (typeof last === 'string' && typeof piece === 'string') apart[apart.length - 1] = last + piece;
    else if (
      typeof last === 'object' &&
      typeof piece === 'object' &&
      last.blob === piece.blob &&
      last.end === piece.start
    )
      apart[apart.length - 1] = { ...last, end: piece.end };
    else apart.push(piece);
  }
  return apart;
}
