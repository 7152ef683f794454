import { MIN_SECRET_LENGTH } from '../../contracts/index.js';

/** A piece is known by this many characters of the secret. The hash in `Sieve` holds exactly as many. */
const ANCHOR_LENGTH = MIN_SECRET_LENGTH;
/** An encoding says less in each character, and looks like any other text in that encoding. */
const ENCODED_ANCHOR_LENGTH = 16;
/** Where no cut explains it, a piece must be half of the secret, within these bounds. Less may be an ordinary word. */
const UNCUT_PIECE = { min: 12, max: 24 };
const SIEVE_BITS = 16;
const LETTER_OR_DIGIT = /[\p{L}\p{N}]/u;
// eslint-disable-next-line no-control-regex -- JSON escapes them.
const ESCAPED_IN_JSON = /["\\\x00-\x1f]/g;

export type Span = [start: number, end: number];

interface Anchor {
  text: string;
  form: string;
  offset: number;
}

/**
 * Finds secrets, and the pieces of them that a title, a limit on a line or a half-typed draft leaves.
 *
 * Whoever can write text and see what is hidden must not learn a secret letter by letter. So anchors lie side by
 * side, and have to be guessed whole. From an anchor, a piece goes on as long as the text has the secret's shape,
 * in which any letter or digit stands for any other.
 */
export class Pieces {
  private readonly anchors: Sieve<Anchor>;
  private readonly anchorsInJson: Sieve<Anchor>;

  constructor(forms: string[], encodings: string[]) {
    const anchors = [
      ...forms.flatMap((form) => anchorsOf(form, ANCHOR_LENGTH)),
      ...encodings.flatMap((form) => anchorsOf(form, Math.min(ENCODED_ANCHOR_LENGTH, form.length))),
    ];
    this.anchors = new Sieve(anchors);
    this.anchorsInJson = new Sieve(
      anchors.map((anchor) => ({ ...anchor, text: anchor.text.replace(ESCAPED_IN_JSON, escaped) })),
    );
  }

  /** Spans may overlap. An end of the text counts as a cut, unless the text is only a window on a longer one. */
  spansIn(text: string, { start = true, end = true } = {}): Span[] {
    const spans: Span[] = [];
    const isCut = (at: number, step: -1 | 0): boolean =>
      text[at + step] === '…' || (step < 0 ? start && at === 0 : end && at === text.length);
    let reached = 0;
    this.anchors.sift(text, ({ form, offset }, at) => {
      const origin = at - offset;
      const [from, to] = pieceAround(text, at, form, origin);
      const isExplained =
        (from === origin || isCut(from, -1)) && (to === origin + form.length || isCut(to, 0));
      if (isExplained || to - from >= Math.min(Math.max(form.length / 2, UNCUT_PIECE.min), UNCUT_PIECE.max)) {
        spans.push([from, to]);
        reached = Math.max(reached, to);
      }
      return reached;
    });
    return spans;
  }

  mayBeInJson(json: string): boolean {
    let isFound = false;
    this.anchorsInJson.sift(json, () => {
      isFound = true;
      return json.length;
    });
    return isFound;
  }
}

function anchorsOf(form: string, length: number): Anchor[] {
  const at = (offset: number): Anchor => ({ text: form.slice(offset, offset + length), form, offset });
  // One of each, or a secret that repeats itself would be tried from every offset.
  const anchors = new Map<string, Anchor>();
  for (let offset = 0; offset + length < form.length; offset += length)
    if (!anchors.has(at(offset).text)) anchors.set(at(offset).text, at(offset));
  return [...anchors.values(), at(form.length - length)];
}

/** `origin` is where the form would begin in the text. A piece keeps to its line, and leaves the escape after it whole. */
function pieceAround(text: string, at: number, form: string, origin: number): Span {
  if (origin >= 0 && text.startsWith(form, origin)) return [origin, origin + form.length];
  let [from, to] = [at, at];
  while (isAlike(text[from - 1], form[from - 1 - origin])) from -= 1;
  while (isAlike(text[to], form[to - origin])) to += 1;
  return [from, text[to - 1] === '\\' && to < text.length ? to - 1 : to];
}

function isAlike(one: string | undefined, other: string | undefined): boolean {
  if (one === undefined || other === undefined || one === '\n') return false;
  return one === other || (LETTER_OR_DIGIT.test(one) && LETTER_OR_DIGIT.test(other));
}

/** Finds any of many texts in one pass, by a rolling hash of their last eight characters. */
class Sieve<Item extends { text: string }> {
  private readonly slots = new Uint8Array(2 ** SIEVE_BITS);
  private readonly items = new Map<number, Item[]>();

  constructor(items: Item[]) {
    for (const item of items) {
      let hash = 0;
      for (let at = 0; at < item.text.length; at += 1) hash = rolled(hash, item.text.charCodeAt(at));
      this.slots[slotOf(hash)] = 1;
      (this.items.get(hash) ?? this.items.set(hash, []).get(hash))?.push(item);
    }
  }

  /** `found` says how far the text is dealt with. What ends before that is passed over. */
  sift(text: string, found: (item: Item, at: number) => number): void {
    if (this.items.size === 0) return;
    for (let end = 1, hash = 0, reached = 0; end <= text.length; end += 1) {
      hash = rolled(hash, text.charCodeAt(end - 1));
      if (this.slots[slotOf(hash)] === 0 || end <= reached) continue;
      for (const item of this.items.get(hash) ?? [])
        if (text.endsWith(item.text, end)) reached = found(item, end - item.text.length);
    }
  }
}

/** Each character is shifted out of the 32 bits by the eight after it. */
function rolled(hash: number, code: number): number {
  return ((hash << 4) + code) | 0;
}

function slotOf(hash: number): number {
  return Math.imul(hash, 0x9e3779b1) >>> (32 - SIEVE_BITS);
}

/** A tool's arguments are JSON in a string, and the command among them may hold JSON itself. */
const ESCAPE_DEPTH = 2;

/** The ways in which a secret can stand in stored text. Logs and diffs break one into lines, so each line counts. */
export function formsOf(secret: string): string[] {
  const lines = secret.split(/\r?\n/).map((line) => line.trim());
  const plain = [secret, ...lines.filter(({ length }) => length >= MIN_SECRET_LENGTH)];
  const forms = new Set(plain);
  for (let depth = 0; depth < ESCAPE_DEPTH; depth += 1)
    for (const form of [...forms]) forms.add(escaped(form));
  return [...forms];
}

/** As it stands in a URL, and in base64 wherever in a longer text it falls, as in a `Basic` header. */
export function encodingsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const inBase64 = [0, 1, 2].flatMap((skipped) => {
    const groups = bytes.subarray(skipped, bytes.length - ((bytes.length - skipped) % 3));
    return [groups.toString('base64'), groups.toString('base64url')];
  });
  const encodings = [encodeURIComponent(secret.toWellFormed()), ...inBase64];
  return [...new Set(encodings)].filter((form) => form !== secret && form.length >= MIN_SECRET_LENGTH);
}

function escaped(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

/** The length of the longest start of the form, short of all of it, that the text ends with. */
export function begunAtEnd(form: string, text: string): number {
  const first = form.charAt(0);
  for (let at = text.indexOf(first, text.length - form.length + 1); at >= 0; at = text.indexOf(first, at + 1))
    if (form.startsWith(text.slice(at))) return text.length - at;
  return 0;
}

/** The length of the longest end of the form, short of all of it, that the text starts with. */
export function endedAtStart(form: string, text: string): number {
  if (text === '') return 0;
  const first = text.charAt(0);
  for (let at = form.indexOf(first, 1); at >= 0; at = form.indexOf(first, at + 1))
    if (text.startsWith(form.slice(at))) return form.length - at;
  return 0;
}
