import { digestOf } from '../../../contracts/digest.js';

/** Longer text goes to a blob, so that events fit an append and the state stays small. */
export const MAX_INLINE_CODE_UNITS = 8192;

/** Text of its own, or a stretch of a blob's text, which is the text's own blob unless it names another. */
export type Piece = string | { start: number; end: number; blob?: string };

/** The blob holds the text as a JSON string, which keeps even a lone surrogate. */
export interface TextInBlob {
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
