import { hash } from 'node:crypto';
import canonicalizeModule from 'canonicalize';

// The package is CommonJS, but its types describe an ES module with a default export.
const canonicalize = canonicalizeModule as unknown as (value: unknown) => string;

/** RFC 8785. A lone surrogate, which that standard leaves out, is written as its JSON escape. */
export function canonicalJson(value: unknown): string {
  return canonicalize(value);
}

export function sha256(content: string | Uint8Array): string {
  return hash('sha256', content);
}

export function digestOf(value: unknown): string {
  return sha256(canonicalJson(value));
}
