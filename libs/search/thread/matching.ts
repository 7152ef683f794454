import type { SearchHit } from '../../contracts/search.js';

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

const MIN_PREFIX_LENGTH = 3;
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

const LEAD_CODE_UNITS = 50;
const SNIPPET_CODE_UNITS = 200;

interface Match {
  phrase: Phrase;
  start: number;
  end: number;
}

/** The stretch that shows most of the phrases, on one line. Undefined unless the text holds them all. */
export function snippetOf(passage: string, phrases: Phrase[]): SearchHit['snippet'] | undefined {
  const text = normalised(passage);
  const tokens = placedTokensOf(text);
  const folded = tokens.map((token) => fold(token.text));
  const byPhrase = phrases.map((phrase) => matchesOf(phrase, tokens, folded));
  if (byPhrase.some(({ length }) => length === 0)) return undefined;
  const matches = byPhrase.flat().sort((one, other) => one.start - other.start);

  const anchor = bestAnchor(matches, phrases.length);
  const earliest = Math.min(anchor - LEAD_CODE_UNITS, text.length - SNIPPET_CODE_UNITS);
  const from = Math.min(anchor, tokens.find(({ start }) => start >= earliest)?.start ?? anchor);
  const limit = from + SNIPPET_CODE_UNITS;
  const lastWhole = tokens.findLast(({ end }) => end <= limit)?.end ?? 0;
  const to = lastWhole > anchor ? lastWhole : limit;

  const snippet: SearchHit['snippet'] = [];
  const add = (piece: string, isMatch: boolean): void => {
    const last = snippet.at(-1);
    const shown = piece.replace(/\s+/g, ' ').toWellFormed();
    if (last?.isMatch === isMatch) last.text += shown;
    else if (shown !== '') snippet.push({ text: shown, isMatch });
  };
  if (from > (tokens[0]?.start ?? 0)) add('…', false);
  let reached = from;
  for (const { start, end } of matches.filter((match) => match.start < to)) {
    if (end <= reached) continue;
    add(text.slice(reached, start), false);
    add(text.slice(Math.max(start, reached), Math.min(end, to)), true);
    reached = end;
  }
  add(text.slice(reached, to), false);
  if (to < (tokens.at(-1)?.end ?? 0)) add('…', false);
  return snippet;
}

function matchesOf(phrase: Phrase, tokens: Token[], folded: string[]): Match[] {
  const last = phrase.tokens.length - 1;
  const fits = (found: string | undefined, offset: number): boolean => {
    const wanted = phrase.tokens[offset] ?? '';
    return found === wanted || (phrase.isPrefix && offset === last && found?.startsWith(wanted) === true);
  };
  const matches: Match[] = [];
  tokens.forEach(({ text, start, end }, index) => {
    if (phrase.tokens.every((_, offset) => fits(folded[index + offset], offset))) {
      matches.push({ phrase, start, end: tokens[index + last]?.end ?? end });
    } else if (last === 0 && folded[index]?.includes(phrase.tokens[0] ?? '')) {
      const hump = humpsOf(text).find((rest) => fits(fold(rest), 0));
      if (hump) matches.push({ phrase, start: end - hump.length, end });
    }
  });
  return matches;
}

/** The start of the first match that has the most different phrases in reach. */
function bestAnchor(matches: Match[], phraseCount: number): number {
  let best = { start: 0, shown: 0 };
  for (const [index, { start }] of matches.entries()) {
    const reach = start + SNIPPET_CODE_UNITS - LEAD_CODE_UNITS;
    const shown = new Set<Phrase | undefined>();
    for (let next = index; (matches[next]?.start ?? reach) < reach; next += 1)
      shown.add(matches[next]?.phrase);
    if (shown.size > best.shown) best = { start, shown: shown.size };
    if (best.shown === phraseCount) break;
  }
  return best.start;
}
