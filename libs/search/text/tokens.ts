/** Scripts in which a space does not tell where a word ends. Each of their characters is a token. */
const UNSPACED = ['Han', 'Hiragana', 'Katakana', 'Hangul', 'Thai', 'Lao', 'Khmer', 'Myanmar']
  .map((script) => `\\p{sc=${script}}`)
  .join('');
const WORD = `(?:[a-zA-Z0-9]|[^\\P{L}${UNSPACED}\\u30fc]|[^\\P{N}${UNSPACED}])(?:[a-zA-Z0-9\\p{M}]|[^\\P{L}${UNSPACED}\\u30fc]|\\p{Nd})*`;

/** A word, or any other one character that shows. A phrase of these can spell code, and text with no spaces. */
const TOKEN = new RegExp(`${WORD}|[^\\s\\p{C}\\p{M}]\\p{M}*`, 'gu');
const ASCII_TOKEN = /[a-zA-Z0-9]+|[!-~]/g;
const WHOLE_WORD = new RegExp(`^${WORD}$`, 'u');
const NOT_ASCII = /[^\0-\x7f]/;
const ACCENTS_AND_VARIANTS = /[\u0300-\u036f]|[\ufe00-\ufe0f]/g;
const HUMP = /[a-z0-9][A-Z]|[A-Z](?=[A-Z][a-z])./g;
/** Longer words are keys and encoded data, whose humps mean nothing. */
const MAX_IDENTIFIER_LENGTH = 48;

export interface Token {
  text: string;
  start: number;
  end: number;
}

export function tokensOf(text: string): string[] {
  return text.match(patternFor(text)) ?? [];
}

export function placedTokensOf(text: string): Token[] {
  return Array.from(text.matchAll(patternFor(text)), ({ 0: token, index }) => ({
    text: token,
    start: index,
    end: index + token.length,
  }));
}

export function isWord(token: string): boolean {
  return WHOLE_WORD.test(token);
}

/** Takes away a token's case, accents and width. It stays one token, though some signs decompose into a space. */
export function fold(token: string): string {
  if (!NOT_ASCII.test(token)) return token.toLowerCase();
  const bare = token.normalize('NFKD').toLowerCase().replace(ACCENTS_AND_VARIANTS, '');
  return bare.normalize('NFC').replaceAll('ς', 'σ').replaceAll(' ', "'");
}

/** The tokens, folded, with a space between them. */
export function foldAll(tokens: string[]): string {
  const joined = tokens.join(' ');
  return NOT_ASCII.test(joined) ? tokens.map(fold).join(' ') : joined.toLowerCase();
}

/** `NullPointerException` gives `PointerException` and `Exception`. */
export function humpsOf(token: string): string[] {
  if (token.length > MAX_IDENTIFIER_LENGTH || token.search(HUMP) < 0) return [];
  return Array.from(token.matchAll(HUMP), ({ index }) => token.slice(index + 1));
}

/** Both give the same tokens for ASCII, which most text is, and the plain one is several times faster. */
function patternFor(text: string): RegExp {
  return NOT_ASCII.test(text) ? TOKEN : ASCII_TOKEN;
}
