import { isObject } from './json-value.js';

export type Schema = Record<string, unknown>;

/** Follows a JSON Pointer such as `#/$defs/login`. It gives nothing for any other kind of reference. */
export function resolveReference(root: object, reference: string): unknown {
  if (!/^#(\/|$)/.test(reference)) return undefined;
  const keys = decodeURIComponent(reference).split('/').slice(1);
  return keys
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'))
    .reduce<unknown>((schema, key) => own(schema, key), root);
}

/** Every schema that may describe the same value as these. No branch is ruled out, so none can hide a marker. */
export function applicable(root: object, schemas: unknown[]): Schema[] {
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

export function schemasOfProperty(schema: Schema, key: string): unknown[] {
  const patterns = Object.entries(isObject(schema.patternProperties) ? schema.patternProperties : {});
  const matching = patterns.filter(([pattern]) => new RegExp(pattern, 'u').test(key)).map(([, one]) => one);
  const named = [own(schema.properties, key), ...matching].filter((one) => one !== undefined);
  return named.length > 0 ? named : [schema.additionalProperties, schema.unevaluatedProperties];
}

export function schemasOfItem(schema: Schema, index: number): unknown[] {
  const { prefixItems, items, additionalItems, unevaluatedItems, contains } = schema;
  // Before draft 2020-12, a tuple was an array under `items`.
  const [tuple, rest] = Array.isArray(items) ? [items, additionalItems] : [prefixItems, items];
  return [own(tuple, String(index)) ?? rest ?? unevaluatedItems, contains];
}

function own(holder: unknown, key: string): unknown {
  const holds = typeof holder === 'object' && holder !== null && Object.hasOwn(holder, key);
  return holds ? (holder as Schema)[key] : undefined;
}
