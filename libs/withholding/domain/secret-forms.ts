import { MIN_SECRET_LENGTH } from '../../contracts/index.js';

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

export function escaped(text: string): string {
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
