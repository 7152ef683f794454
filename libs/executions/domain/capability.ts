import { DecklogError, type CapabilityInput } from '../../contracts/index.js';
import { isObject, ownField } from '../../contracts/json-values.js';
import type { Decider } from '../../event-sourcing/index.js';

const REDACTED = '«redacted»';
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
    const inner = (key: string | number): unknown[] =>
      schemas.flatMap((schema) =>
        typeof key === 'number' ? schemasOfItem(schema, key) : schemasOfProperty(schema, key),
      );
    if (Array.isArray(value)) return value.map((item, index) => walk(item, inner(index)));
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, walk(item, inner(key))]));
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

type Schema = Record<string, unknown>;

/** Follows a JSON Pointer such as `#/$defs/login`. It gives nothing for any other kind of reference. */
export function resolveReference(root: object, reference: string): unknown {
  if (!/^#(\/|$)/.test(reference)) return undefined;
  const keys = decodeURIComponent(reference).split('/').slice(1);
  return keys
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'))
    .reduce<unknown>((schema, key) => ownField(schema, key), root);
}

/** Every schema that may describe the same value as these. No branch is ruled out, so none can hide a marker. */
function applicable(root: object, schemas: unknown[]): Schema[] {
  const found = new Set(schemas.filter(isObject));
  for (const schema of found) {
    const { $ref, allOf, anyOf, oneOf, dependentSchemas, dependencies } = schema;
    const referred = typeof $ref === 'string' ? resolveReference(root, $ref) : undefined;
    const dependent = [dependentSchemas, dependencies]
      .filter(isObject)
      .flatMap((byKey) => Object.values(byKey));
    const others = [referred, allOf, anyOf, oneOf, schema.if, schema.then, schema.else, dependent];
    for (const other of others.flat().filter(isObject)) found.add(other);
  }
  return [...found];
}

function schemasOfProperty(schema: Schema, key: string): unknown[] {
  const patterns = Object.entries(isObject(schema.patternProperties) ? schema.patternProperties : {});
  const matching = patterns.filter(([pattern]) => new RegExp(pattern, 'u').test(key)).map(([, one]) => one);
  const named = [ownField(schema.properties, key), ...matching].filter((one) => one !== undefined);
  return named.length > 0 ? named : [schema.additionalProperties, schema.unevaluatedProperties];
}

function schemasOfItem(schema: Schema, index: number): unknown[] {
  const { prefixItems, items, additionalItems, unevaluatedItems, contains } = schema;
  // Before draft 2020-12, a tuple was an array under `items`.
  const [tuple, rest] = Array.isArray(items) ? [items, additionalItems] : [prefixItems, items];
  return [ownField(tuple, String(index)) ?? rest ?? unevaluatedItems, contains];
}

/** Far below the depth at which hashing or serialising a value would run out of stack. */
const MAX_DEPTH = 128;

/** A copy with each string and key changed. It refuses a value that the log could not hold. */
export function mapStrings(
  value: unknown,
  change: (text: string) => string,
  subject: string,
  depth = 0,
): unknown {
  if (depth > MAX_DEPTH)
    throw new DecklogError('invalid_input', `${subject} is nested more than ${MAX_DEPTH} levels deep.`);
  if (typeof value === 'number' && !Number.isFinite(value))
    throw new DecklogError('invalid_input', `${subject} holds a number that is too large.`);
  const inner = (item: unknown): unknown => mapStrings(item, change, subject, depth + 1);
  if (Array.isArray(value)) return value.map(inner);
  if (isObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), inner(item)]));
  return typeof value === 'string' ? change(value) : value;
}

export function requireStorable(value: unknown, subject: string): void {
  mapStrings(value, (text) => text, subject);
}

/** The value and everything within it. */
export function* partsOf(value: unknown): Generator {
  yield value;
  if (typeof value === 'object' && value !== null)
    for (const item of Object.values(value)) yield* partsOf(item);
}

export type CapabilityEvent = { type: 'capability-registered' } & CapabilityInput;

export const capabilityStreams: Decider<CapabilityInput | null, CapabilityEvent> = {
  category: 'capability',
  types: { 'capability-registered': true },
  initial: null,
  evolve: (_earlier, { title, inputSchema }) => ({ title, inputSchema }),
};

export function registerCapability(
  known: CapabilityInput | null,
  { title, inputSchema }: CapabilityInput,
): CapabilityEvent[] {
  requireFollowable(inputSchema);
  if (JSON.stringify(known) === JSON.stringify({ title, inputSchema })) return [];
  return [{ type: 'capability-registered', title, inputSchema }];
}

/** A marker behind a reference that redaction cannot follow would be missed in silence. */
function requireFollowable(root: object): void {
  requireStorable(root, 'inputSchema');
  try {
    for (const { $ref, $dynamicRef, patternProperties } of [...partsOf(root)].filter(isObject)) {
      for (const reference of [$ref, $dynamicRef].filter((one) => typeof one === 'string')) {
        if (reference === $dynamicRef || resolveReference(root, reference) === undefined)
          throw new Error(`the reference ${reference} leads nowhere`);
      }
      for (const pattern of Object.keys(patternProperties ?? {})) new RegExp(pattern, 'u');
    }
  } catch (cause) {
    const remedy = 'Use $ref with a pointer into the same schema, such as #/$defs/login, and valid patterns.';
    throw new DecklogError(
      'invalid_input',
      `inputSchema cannot be followed: ${(cause as Error).message}`,
      remedy,
    );
  }
}
