import type { Static, TSchema } from '@sinclair/typebox';
import { _, Ajv2020, type CodeKeywordDefinition, type ErrorObject, type Options } from 'ajv/dist/2020.js';
import { fullFormats } from 'ajv-formats/dist/formats.js';
import { DecklogError } from './errors.js';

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
  const problem = validate.errors?.[0];
  throw new DecklogError('invalid_input', `${subject}${problem ? describe(problem) : ' is not valid'}`);
}

/** In a query every value arrives as text. Those that should be numbers are made so. */
export function requireValidQuery<S extends TSchema>(schema: S, query: object): Static<S> {
  const validate = (ajvForQueries ??= new Ajv2020({ ...OPTIONS, coerceTypes: true })).compile<Static<S>>(
    schema,
  );
  if (validate(query)) return query;
  const problem = `query${describe(validate.errors?.[0] as ErrorObject)}`;
  throw new DecklogError('invalid_input', problem, 'See /api/docs for what this route takes.');
}

function describe({ instancePath, message = 'is not valid', params, parentSchema }: ErrorObject): string {
  const detail: unknown =
    params.additionalProperty ?? params.allowedValues ?? params.allowedValue ?? params.tagValue;
  const shown = detail === undefined ? '' : `: ${JSON.stringify(detail).slice(0, 300)}`;
  return `${instancePath.replaceAll('/', '.')} ${(parentSchema?.rule as string | undefined) ?? message}${shown}`;
}
