import { Type } from '@sinclair/typebox';
import type {
  ObjectOptions,
  Static,
  TArray,
  TInteger,
  TLiteral,
  TNull,
  TObject,
  TProperties,
  TSchema,
  TString,
  TUnion,
  TUnsafe,
} from '@sinclair/typebox';
import { MAX_TEXT_CHARACTERS } from './limits.js';

export * from './limits.js';

/** Git can take it for no option, pattern, range or refspec. */
export const REF_PATTERN = String.raw`^(?![-+/.])(?!.*(\.\.|@\{))[^\x00-\x20\x7f~^:?*[\\]+$`;
export const ID_PATTERN = /^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$/;

export function closed<P extends TProperties>(properties: P, options: ObjectOptions = {}): TObject<P> {
  return Type.Object(properties, { additionalProperties: false, ...options });
}

/** One of the contract's 24 kinds of record. */
export function record<K extends string, P extends TProperties>(
  kind: K,
  description: string,
  properties: P,
  rules: object[] = [],
): TObject<{ version: TLiteral<2>; kind: TLiteral<K> } & P> {
  return closed(
    { version: Type.Literal(2), kind: Type.Literal(kind), ...properties },
    { description, ...(rules.length > 0 && { allOf: rules }) },
  );
}

export function oneOf<const V extends readonly string[]>(...values: V): TUnsafe<V[number]> {
  return Type.Unsafe<V[number]>({ type: 'string', enum: values });
}

/** A union told apart by one property, so that an error names the field and not every variant. */
export function taggedBy<V extends TSchema[]>(tag: string, variants: [...V]): TUnsafe<Static<V[number]>> {
  return Type.Unsafe<Static<V[number]>>({
    type: 'object',
    discriminator: { propertyName: tag },
    oneOf: variants,
  });
}

export function described<S extends TSchema>(schema: S, description: string): S {
  return { ...schema, description };
}

export function nullable<S extends TSchema>(schema: S): TUnion<[S, TNull]> {
  return Type.Union([schema, Type.Null()]);
}

export function list<S extends TSchema>(items: S, maxItems: number): TArray<S> {
  return Type.Array(items, { maxItems });
}

export function set<S extends TSchema>(items: S, maxItems: number): TArray<S> {
  return Type.Array(items, { maxItems, uniqueItems: true });
}

export function integer(minimum: number, maximum = Number.MAX_SAFE_INTEGER): TInteger {
  return Type.Integer({ minimum, maximum });
}

export function label(maxLength: number): TString {
  return Type.String({ minLength: 1, maxLength });
}

/** A rule between fields: where the first set of properties holds, so must the second. */
export function when(condition: object, consequence: object): object {
  return { if: { properties: condition }, then: { properties: consequence } };
}

export const Id = Type.String({ pattern: ID_PATTERN.source });
export const OptionalId = nullable(Id);
export const Ids = set(Id, 100);
export const Digest = Type.String({ pattern: '^[a-f0-9]{64}$' });
export const Time = Type.String({
  format: 'date-time',
  pattern: '^\\d{4}-\\d{2}-\\d{2}T\\d{2}:\\d{2}:\\d{2}(?:\\.\\d{1,3})?Z$',
});
export const Generation = integer(1);
export const Text = Type.String({ maxLength: MAX_TEXT_CHARACTERS });

export const Harness = oneOf('pi', 'claude-code');
export type Harness = Static<typeof Harness>;

export const Target = closed({
  conversation: Id,
  branch: Id,
  execution: Id,
  controllerGeneration: Generation,
});
export type Target = Static<typeof Target>;

export const Scope = closed({ host: Id, seat: Id, project: Id, workspace: Id, conversation: Id });
export type Scope = Static<typeof Scope>;
