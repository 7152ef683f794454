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
/** With the vowel signs of Hebrew and Arabic, which are seldom typed. */
const ACCENTS_AND_VARIANTS = /[\u0300-\u036f]|[\u05b0-\u05bd]|[\u064b-\u065f]|[\ufe00-\ufe0f]/g;
/** What is typed for the signs and letters that Unicode does not take apart. */
const TYPED_FOR = {
  "'": '‘’‚‛′ ',
  '"': '“”„‟«»',
  '-': '‐‒–—―−',
  ss: 'ß',
  ae: 'æ',
  oe: 'œ',
  o: 'ø',
  l: 'ł',
  d: 'đ',
  i: 'ı',
  σ: 'ς',
};
const AS_TYPED = new Map(
  Object.entries(TYPED_FOR).flatMap(([typed, signs]) => Array.from(signs, (sign) => [sign, typed] as const)),
);
const HARD_TO_TYPE = new RegExp(`[${[...AS_TYPED.keys()].join('')}]`, 'g');
const HUMP = /[a-z0-9][A-Z]|[A-Z](?=[A-Z][a-z])./g;
/** Longer words are keys and encoded data, whose humps mean nothing. */
const MAX_IDENTIFIER_LENGTH = 48;

export interface Token {
  text: string;
  start: number;
  end: number;
}

/** Evens out the spellings that would give other tokens. Texts and queries both pass through it first. */
export function normalised(text: string): string {
  if (!NOT_ASCII.test(text)) return text;
  return text.normalize('NFC').replaceAll('…', '...').replaceAll('\u02bc', '’').replaceAll('\u00ad', '');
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

/** Takes away a token's case, accents, width and typography. It stays one token, though some signs decompose into a space. */
export function fold(token: string): string {
  if (!NOT_ASCII.test(token)) return token.toLowerCase();
  const bare = token.normalize('NFKD').toLowerCase().replace(ACCENTS_AND_VARIANTS, '');
  return bare.normalize('NFC').replace(HARD_TO_TYPE, (sign) => AS_TYPED.get(sign) ?? sign);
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
