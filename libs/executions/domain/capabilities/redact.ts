import { isObject, mapStrings, partsOf, requireStorable } from './json-value.js';
import { applicable, schemasOfItem, schemasOfProperty, type Schema } from './schema-walk.js';

export const REDACTED = '«redacted»';
/** Shorter text turns up by chance, and masking it would both garble the output and give the value away. */
const MIN_MASKED_CHARACTERS = 6;

export type Redaction = (text: string) => string;

/** Replaces each value that the schema marks, and gives a mask for the work's echoes of those values. */
export function redact(input: unknown, root?: object): { input: unknown; mask: Redaction } {
  requireStorable(input, 'The input');
  if (!root) return { input, mask: (text) => text };
  const secrets: unknown[] = [];

  const walk = (value: unknown, described: unknown[]): unknown => {
    const schemas = applicable(root, described);
    if (schemas.length === 0) return value;
    if (schemas.some(isSensitive)) {
      secrets.push(value);
      return REDACTED;
    }
    if (Array.isArray(value))
      return value.map((item, index) =>
        walk(
          item,
          schemas.flatMap((schema) => schemasOfItem(schema, index)),
        ),
      );
    if (!isObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [
        key,
        walk(
          item,
          schemas.flatMap((schema) => schemasOfProperty(schema, key)),
        ),
      ]),
    );
  };

  const redacted = walk(input, [root]);
  const mask = maskOf(secrets);
  return { input: mapStrings(redacted, mask, 'The input'), mask };
}

function isSensitive(schema: Schema): boolean {
  return (
    schema.format === 'password' || schema.writeOnly === true || schema['x-majordomus-sensitive'] === true
  );
}

function maskOf(secrets: unknown[]): Redaction {
  // A key of several lines is logged a line at a time.
  const texts = [...partsOf(secrets)]
    .filter((part) => typeof part === 'string')
    .flatMap((text) => [text, ...text.split(/\r?\n/)])
    .filter((text) => text.length >= MIN_MASKED_CHARACTERS && !REDACTED.includes(text));
  const longestFirst = [...new Set(texts)].sort((one, other) => other.length - one.length);
  return (text) => longestFirst.reduce((masked, secret) => masked.replaceAll(secret, REDACTED), text);
}
