import { fold, isWord, normalised, tokensOf } from './tokens.js';

export const MIN_PREFIX_LENGTH = 3;
/** Quotes group only where they stand outside the words, so that those in code are looked for as they are. */
const PHRASE_OR_CHUNK = /["“]([^"“”]+)["”](?=\s|$)|\S+/g;

/** Folded tokens that must follow each other. */
export interface Phrase {
  tokens: string[];
  /** The last token need only begin a word. */
  isPrefix: boolean;
}

/** There is no syntax to get wrong: every text gives the phrases that a passage must all hold. */
export function parseQuery(query: string): Phrase[] {
  const phrases = new Map<string, Phrase>();
  for (const [chunk, quoted] of normalised(query).matchAll(PHRASE_OR_CHUNK)) {
    const tokens = tokensOf(quoted ?? chunk).map(fold);
    const last = tokens.at(-1);
    if (last === undefined) continue;
    const isPrefix = quoted === undefined && last.length >= MIN_PREFIX_LENGTH && isWord(last);
    phrases.set(chunk, { tokens, isPrefix });
  }
  return [...phrases.values()];
}
