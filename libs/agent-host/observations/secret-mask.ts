import { DecklogError } from '../../contracts/index.js';
import { MASK } from '../../contracts/intents.js';

/** A shorter value would be found in ordinary text. */
const MIN_SECRET_LENGTH = 8;

/** Keeps known secrets out of an agent's output. It cannot catch one that the agent has encoded. */
export class SecretMask {
  private secrets: string[] = [];

  constructor(values: string[]) {
    this.add(values);
  }

  add(values: string[]): void {
    // Longest first, since one secret may contain another.
    this.secrets = [...new Set([...this.secrets, ...values])]
      .filter(({ length }) => length >= MIN_SECRET_LENGTH)
      .sort((a, b) => b.length - a.length);
  }

  text(text: string): string {
    return this.secrets.reduce((masked, secret) => masked.replaceAll(secret, MASK), text);
  }

  /**
   * For a text that is over, and may have been cut through a secret at either end: by an interrupt, by a limit on
   * output, or by the model's going on in another block. `isStart` is false if some of it has gone before.
   */
  passage(text: string, isStart = true): string {
    const masked = this.text(text);
    const rest = isStart ? this.withoutCutStart(masked) : masked;
    const cut = Math.min(rest.length, ...this.secrets.map((secret) => startOfUnfinished(secret, rest)));
    return rest.length - cut >= MIN_SECRET_LENGTH ? rest.slice(0, cut) + MASK : rest;
  }

  /** Masks the strings inside a JSON value, where masking its text could miss an escape or break the syntax. */
  json(value: unknown): unknown {
    if (typeof value === 'string') return this.text(value);
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.json(item));
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.text(key), this.json(item)]));
  }

  /** For text that may go on: `held` is an end that could be the start of a secret or half a surrogate pair. */
  unfinished(text: string, isStart: boolean): { safe: string; held: string } {
    // It may yet turn out to be the end of a secret.
    if (isStart && this.secrets.some((secret) => secret.slice(1, -1).includes(text)))
      return { safe: '', held: text };
    let cut = /[\uD800-\uDBFF]/.test(text.slice(-1)) ? text.length - 1 : text.length;
    for (const secret of this.secrets) cut = Math.min(cut, startOfUnfinished(secret, text));
    // A whole secret may overlap the start of another, and must not be cut in two.
    for (let start = this.secretAcross(text, cut); start < cut; start = this.secretAcross(text, cut))
      cut = start;
    const head = isStart ? this.lengthOfCutStart(text) : 0;
    if (cut < head) return { safe: '', held: text };
    const safe = this.text(text.slice(0, cut));
    return { safe: isStart ? this.withoutCutStart(safe) : safe, held: text.slice(cut) };
  }

  private withoutCutStart(text: string): string {
    const length = this.lengthOfCutStart(text);
    return length > 0 ? MASK + text.slice(length) : text;
  }

  private lengthOfCutStart(text: string): number {
    return Math.max(0, ...this.secrets.map((secret) => lengthOfEnding(secret, text)));
  }

  private secretAcross(text: string, cut: number): number {
    const starts = this.secrets.map((secret) => text.indexOf(secret, cut - secret.length + 1));
    return Math.min(cut, ...starts.filter((start) => start >= 0));
  }
}

/** How much of the end of a secret the text starts with, if that is enough to matter. */
function lengthOfEnding(secret: string, text: string): number {
  for (let from = 1; from <= secret.length - MIN_SECRET_LENGTH; from += 1) {
    if (text.startsWith(secret.slice(from))) return secret.length - from;
  }
  return 0;
}

function startOfUnfinished(secret: string, text: string): number {
  let start = Math.max(0, text.length - secret.length + 1);
  while (!secret.startsWith(text.slice(start))) start += 1;
  return start;
}

const MAX_PROBLEM_CODE_UNITS = 2000;
const ABSOLUTE_PATH = /(?:file:\/\/|(?<![\w/.<-]|:(?=\/\/)))\/[^\s'"`:,()]+/g;
// eslint-disable-next-line no-control-regex
const TERMINAL_CODES = /\u001b\[[\d;]*[A-Za-z]|[\u0000-\u0008\u000b-\u001f\u007f]/g;

export function causeOf(error: unknown): string {
  if (error instanceof DecklogError) return [error.message, error.suggestion].filter(Boolean).join(' ');
  return error instanceof Error ? error.message : String(error);
}

/** Makes a harness's or the system's words fit to cross the link. Known folders may have spaces in their names. */
export function withoutPathsOrSecrets(text: string, mask: SecretMask, knownFolders: string[]): string {
  const plain = mask.text(text.replaceAll(TERMINAL_CODES, ''));
  const shown = knownFolders
    .reduce((rest, folder) => rest.replaceAll(folder, '/folder'), plain)
    .replaceAll(ABSOLUTE_PATH, '[path]')
    .trim();
  if (shown.length <= MAX_PROBLEM_CODE_UNITS) return shown;
  // The start names the harness, and the end of its output usually names the cause.
  const half = MAX_PROBLEM_CODE_UNITS / 2 - 2;
  return `${shown.slice(0, half)} … ${shown.slice(-half)}`.toWellFormed();
}
