import { sha256 } from '../../../contracts/digest.js';
import type { Phrase } from '../text/query.js';
import { foldAll, humpsOf, normalised, tokensOf } from '../text/tokens.js';

const PRIVATE_USE_PLANE = 0xf0000;
const MAY_HAVE_HUMPS = /[a-zA-Z0-9][A-Z]/;

/** A set of passages: all of a kind, those of one owner, or those of one subject. */
export type Scope = [kind: string] | [kind: string, by: 'owner' | 'subject', name: string];

/**
 * A passage holds a term for each of its scopes, so that FTS5 itself skips what a caller may not see. No text gives
 * private-use tokens, and two characters are too few for the prefix indexes. A collision only adds candidates.
 */
export function scopeTerm(scope: Scope): string {
  const digest = sha256(scope.join(' '));
  const character = (at: number): number => PRIVATE_USE_PLANE + (parseInt(digest.slice(at, at + 4), 16) >> 1);
  return String.fromCodePoint(character(0), character(4));
}

/** What is indexed for a text. The scopes stand between its tokens and its humps, so that no phrase joins them. */
export function termsOf(text: string, scopeTerms: string): string {
  const tokens = tokensOf(normalised(text));
  const humps = MAY_HAVE_HUMPS.test(text) ? [...new Set(tokens.flatMap(humpsOf))] : [];
  return `${foldAll(tokens)} ${scopeTerms} ${foldAll(humps)}`;
}

/** The FTS5 query for the passages that hold every phrase, in any of the scopes. Typed text only stands in strings. */
export function matchExpression(phrases: Phrase[], scopes: Scope[]): string {
  const quoted = (text: string): string => `"${text.replaceAll('"', '""')}"`;
  const wanted = phrases.map(({ tokens, isPrefix }) => quoted(tokens.join(' ')) + (isPrefix ? '*' : ''));
  return [...wanted, `(${scopes.map((scope) => quoted(scopeTerm(scope))).join(' OR ')})`].join(' AND ');
}
