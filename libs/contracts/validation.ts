import type { Static, TObject, TSchema } from '@sinclair/typebox';
import { fullFormats } from 'ajv-formats/dist/formats.js';
import { _, Ajv2020, type CodeKeywordDefinition, type ErrorObject, type Options } from 'ajv/dist/2020.js';
import { ID_PATTERN, REF_PATTERN } from './chat/primitives.js';
import { DecklogError } from './errors.js';

const MAX_SHOWN_NAME = 100;

/** What a schema asks of one value. */
interface Wanted extends Partial<
  Record<'minimum' | 'maximum' | `${'min' | 'max'}${'Length' | 'Items'}`, number>
> {
  type?: string;
  const?: unknown;
  enum?: unknown[];
  format?: string;
  pattern?: string;
  rule?: string;
}

// `allErrors` stays off: with it a pattern runs on text that is past `maxLength`, and can overflow the stack.
const OPTIONS: Options = {
  strict: true,
  strictTypes: false,
  discriminator: true,
  formats: fullFormats,
  // These two take a third off the time to compile, which a short command and a cold server both wait for.
  validateSchema: false,
  code: { optimize: false },
  // A schema's `rule` words the error for a pattern or a format.
  keywords: ['rule'],
  verbose: true,
};
const ajv = new Ajv2020(OPTIONS);
let ajvForQueries: Ajv2020 | undefined;

// Ajv's own rule counts the code points of every text, though its length in code units nearly always settles it.
const { type, schemaType, error } = ajv.getKeyword('maxLength') as CodeKeywordDefinition;
ajv.removeKeyword('maxLength').addKeyword({
  keyword: 'maxLength',
  before: 'minLength',
  type,
  schemaType,
  error,
  code(context) {
    const { data: text, schemaCode: most } = context;
    context.fail(
      _`${text}.length > ${most} && (${text}.length > 2 * ${most} || [...${text}].length > ${most})`,
    );
  },
});

/** Returns the value, typed, or throws `invalid_input` with the path of the first field that is wrong. */
export function requireValid<S extends TSchema>(schema: S, value: unknown, subject: string): Static<S> {
  const validate = ajv.compile<Static<S>>(schema);
  if (validate(value)) return value;
  throw new DecklogError('invalid_input', sentenceOf(subject, validate.errors?.[0] as ErrorObject));
}

export function isValid(schema: TSchema, value: unknown): boolean {
  return ajv.validate(schema, value);
}

/** In a query every value arrives as text. Those that should be numbers are made so. */
export function requireValidQuery<S extends TSchema>(schema: S, query: object): Static<S> {
  const validate = (ajvForQueries ??= new Ajv2020({ ...OPTIONS, coerceTypes: true })).compile<Static<S>>(
    schema,
  );
  if (validate(query)) return query;
  const problem = sentenceOf('query', validate.errors?.[0] as ErrorObject);
  throw new DecklogError('invalid_input', problem, 'See /api/docs for what this route takes.');
}

/** It begins with the field's path, by which a form can put it beside the field, and says all that is asked of it. */
function sentenceOf(
  subject: string,
  { instancePath, keyword, params, parentSchema = {} }: ErrorObject,
): string {
  const field = subject + instancePath.replaceAll('/', '.');
  const inner = (name: unknown): string => `${field}.${String(name).slice(0, MAX_SHOWN_NAME)}`;
  if (keyword === 'required') return `${inner(params.missingProperty)} is missing.`;
  if (keyword === 'additionalProperties') return `${inner(params.additionalProperty)} is not a known field.`;
  if (keyword === 'uniqueItems') return `${field} must not hold the same item twice.`;
  if (keyword === 'discriminator') {
    const tags = (parentSchema.oneOf as TObject[]).map(
      ({ properties }) => properties[params.tag as string]?.const as unknown,
    );
    const given =
      typeof params.tagValue === 'string' ? `, not "${params.tagValue.slice(0, MAX_SHOWN_NAME)}"` : '';
    return `${inner(params.tag)} must be one of ${tags.join(', ')}${given}.`;
  }
  const { rule } = parentSchema as Wanted;
  return `${field} ${rule ?? `must be ${wantedBy(parentSchema as Wanted, keyword)}`}.`;
}

function wantedBy(schema: Wanted, keyword: string): string {
  if ('const' in schema) return JSON.stringify(schema.const);
  if (schema.enum) return `one of ${schema.enum.join(', ')}`;
  if (schema.format === 'date-time')
    return `a time ${schema.pattern ? 'in UTC' : 'with its zone'}, such as 2030-01-31T17:00:00Z`;
  if (keyword === 'format') return `in the format ${schema.format ?? ''}`;
  if (schema.pattern === REF_PATTERN && keyword === 'pattern')
    return 'the name of a branch or a tag, the id of a commit, or a pull request as pull/12';
  if (keyword === 'pattern')
    return schema.pattern === ID_PATTERN.source
      ? 'up to 128 letters, digits, dots, colons, dashes and underscores, starting with a letter or digit'
      : `text that matches ${schema.pattern ?? ''}`;
  // A rule between fields names a limit, and leaves the type to the field's own schema.
  switch (schema.type ?? (keyword.endsWith('Items') ? 'array' : undefined)) {
    case 'integer':
      return `a whole number${range(schema.minimum, schema.maximum)}`;
    case 'number':
      return `a number${range(schema.minimum, schema.maximum)}`;
    case 'string':
      return `text${range(schema.minLength || undefined, schema.maxLength, ' characters')}`;
    case 'array':
      return `a list${range(schema.minItems, schema.maxItems, ' items')}`;
    case 'boolean':
      return 'true or false';
    case 'object':
      return 'an object';
    default:
      return schema.type ?? 'another value';
  }
}

function range(least?: number, most = Number.MAX_SAFE_INTEGER, unit = ''): string {
  if (most === Number.MAX_SAFE_INTEGER) return least === undefined ? '' : ` of ${least} or more${unit}`;
  if (least === undefined) return ` of at most ${most}${unit}`;
  return ` ${unit ? 'of' : 'from'} ${least} to ${most}${unit}`;
}

/** For other programs. The keyword `rule` is Decklog's own, and words an error. Generators refuse `discriminator` on unnamed schemas. */
export function standardSchema(schema: object): object {
  const withoutRules = (key: string, value: unknown): unknown =>
    (key === 'rule' && typeof value === 'string') || key === 'discriminator' ? undefined : value;
  return JSON.parse(JSON.stringify(schema, withoutRules)) as object;
}
