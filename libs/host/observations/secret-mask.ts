export const MASK = '[masked]';

/** A shorter value would be found in ordinary text. */
const MIN_SECRET_LENGTH = 8;

/** Keeps known secrets out of an agent's output. It cannot catch one that the agent has encoded. */
export class SecretMask {
  private readonly secrets: string[];

  constructor(values: string[]) {
    // Longest first, since one secret may contain another.
    this.secrets = values
      .filter(({ length }) => length >= MIN_SECRET_LENGTH)
      .sort((a, b) => b.length - a.length);
  }

  text(text: string): string {
    return this.secrets.reduce((masked, secret) => masked.replaceAll(secret, MASK), text);
  }

  /** Masks the strings inside a JSON value, where masking its text could miss an escape or break the syntax. */
  json(value: unknown): unknown {
    if (typeof value === 'string') return this.text(value);
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.json(item));
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.text(key), this.json(item)]));
  }

  /** For text that may go on: `held` is an end that could be the start of a secret or half a surrogate pair. */
  unfinished(text: string): { safe: string; held: string } {
    let cut = /[\uD800-\uDBFF]/.test(text.slice(-1)) ? text.length - 1 : text.length;
    for (const secret of this.secrets) cut = Math.min(cut, startOfUnfinished(secret, text));
    // A whole secret may overlap the start of another, and must not be cut in two.
    for (let start = this.secretAcross(text, cut); start < cut; start = this.secretAcross(text, cut))
      cut = start;
    return { safe: this.text(text.slice(0, cut)), held: text.slice(cut) };
  }

  private secretAcross(text: string, cut: number): number {
    const starts = this.secrets.map((secret) => text.indexOf(secret, cut - secret.length + 1));
    return Math.min(cut, ...starts.filter((start) => start >= 0));
  }
}

function startOfUnfinished(secret: string, text: string): number {
  let start = Math.max(0, text.length - secret.length + 1);
  while (!secret.startsWith(text.slice(start))) start += 1;
  return start;
}
