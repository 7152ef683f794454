import { createHash, hash } from 'node:crypto';
import canonicalizeModule from 'canonicalize';

// The package is CommonJS, but its types describe an ES module with a default export.
const canonicalize = canonicalizeModule as unknown as (value: unknown) => string;

/** RFC 8785. A lone surrogate, which that standard leaves out, is written as its JSON escape. */
export function canonicalJson(value: unknown): string {
  return isInKeyOrder(value) ? JSON.stringify(value) : canonicalize(value);
}

/** Whether `JSON.stringify`, which is several times quicker, gives the value's canonical JSON. */
export function isInKeyOrder(value: unknown): boolean {
  if (typeof value === 'number') return Number.isFinite(value);
  if (typeof value !== 'object' || value === null) return true;
  if (Array.isArray(value)) return value.every(isInKeyOrder);
  if (Object.getPrototypeOf(value) !== Object.prototype) return false;
  let previous = '';
  for (const key in value) {
    if (key < previous || !isInKeyOrder((value as Record<string, unknown>)[key])) return false;
    previous = key;
  }
  return true;
}

/** A copy of a record whose keys are Decklog's own. A payload in this order is serialised only once. */
export function inKeyOrder<Value>(value: Value): Value {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(inKeyOrder) as Value;
  const ordered = {} as Value;
  for (const key of Object.keys(value).sort() as (keyof Value)[]) ordered[key] = inKeyOrder(value[key]);
  return ordered;
}

export function sha256(content: string | Uint8Array): string {
  return hash('sha256', content);
}

export function digestOf(value: unknown): string {
  return sha256(canonicalJson(value));
}

export async function sha256Of(chunks: AsyncIterable<Uint8Array>): Promise<string> {
  const sum = createHash('sha256');
  for await (const chunk of chunks) sum.update(chunk);
  return sum.digest('hex');
}
