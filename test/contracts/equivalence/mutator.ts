import type { Sampler } from './sampler.js';
import { conditionalsOf, type Schema } from './schema.js';

type Fields = Record<string, unknown>;
/** A field's new value, or `undefined` to remove it. */
type Edit = [key: string, value: unknown];

const OF_EVERY_TYPE = [null, true, false, -1, 0, 1, 1.5, '', 'x', 'not an id', [], {}];
const ASCII = Array.from({ length: 128 }, (_, code) => String.fromCharCode(code));
const TIMES = [
  '2024-02-29T23:59:59Z',
  '2023-02-29T00:00:00Z',
  '2024-13-01T00:00:00Z',
  '2024-01-01T24:00:00Z',
  '2024-01-01T00:00:00.1Z',
  '2024-01-01T00:00:00.1234Z',
  '2024-01-01T00:00:00+01:00',
  '2024-01-01t00:00:00z',
  '2024-01-01',
];

/** Values at and just past every rule of a schema. It does not know which of them are valid. */
export class Mutator {
  private readonly sweptPatterns = new Set<string>();

  constructor(private readonly sampler: Sampler) {}

  *around(union: Schema): Generator<unknown> {
    yield* OF_EVERY_TYPE;
    for (const schema of this.sampler.file.branches(union)) {
      const sample = this.sampler.value(schema);
      yield sample;
      if ('const' in schema || schema.enum) yield* this.choices(schema.enum ?? [schema.const]);
      else if (schema.type === 'object') yield* this.objects(schema, sample as Fields);
      else if (schema.type === 'array') yield* this.arrays(schema);
      else if (schema.type === 'string') yield* this.strings(schema, sample as string);
      else yield* near(schema.minimum, schema.maximum);
    }
  }

  private choices(allowed: unknown[]): unknown[] {
    return allowed.flatMap((one) => [one, typeof one === 'number' ? one + 1 : `${String(one)}x`]);
  }

  private *objects(schema: Schema, sample: Fields): Generator<unknown> {
    yield { ...sample, unlisted: 1 };
    const fields = Object.keys(schema.properties ?? {});
    for (const edit of this.edits(schema, fields)) yield edited(sample, edit);
    for (const rule of conditionalsOf(schema)) {
      const subject = this.sampler.valueMeeting(schema, rule.if) as Fields;
      const causes = [...this.edits(schema, fieldsOf(rule.if))];
      const effects = [...this.edits(schema, [...fieldsOf(rule.then), ...fieldsOf(rule.else)])];
      for (const edit of [...causes, ...effects]) yield edited(subject, edit);

      // Where a condition begins and ends shows only in values that break its consequence and nothing else.
      const { file } = this.sampler;
      const fits = ([key, value]: Edit): boolean => file.accepts(schema.properties?.[key] ?? {}, value);
      const breaches = effects.filter((edit) => fits(edit) && !file.accepts(rule, edited(subject, edit)));
      const onePerField = [...new Map(breaches.toReversed())];
      for (const cause of causes.filter(fits)) {
        for (const breach of onePerField) yield edited(edited(subject, breach), cause);
      }
    }
  }

  private *edits(schema: Schema, keys: string[]): Generator<Edit> {
    for (const key of keys) {
      yield [key, undefined];
      for (const value of this.around(schema.properties?.[key] ?? {})) yield [key, value];
    }
  }

  private *arrays(schema: Schema): Generator<unknown> {
    for (const length of near(schema.minItems, schema.maxItems)) {
      if (length >= 0) yield this.sampler.items(schema, length);
    }
    const [item, ...others] = this.sampler.items(schema, schema.minItems || 1);
    yield [item, item, ...others];
    for (const changed of this.around(schema.items ?? {})) yield [changed, ...others];
  }

  private *strings({ minLength, maxLength, pattern, format }: Schema, sample: string): Generator<string> {
    for (const length of near(minLength, maxLength)) {
      // An emoji is one character and two code units. Base64 grows by four.
      if (length >= 0) yield* ['A'.repeat(length), '😀'.repeat(length), 'A'.repeat(length + 4)];
    }
    if (format === 'date-time') yield* TIMES;
    // A field with another pattern than the rest is swept when its own side is the source.
    if (pattern === undefined || this.sweptPatterns.has(pattern)) return;
    this.sweptPatterns.add(pattern);
    const counts = [...pattern.matchAll(/\d+(?=[,}])/g)].map(([count]) => Number(count));
    for (const count of counts) {
      for (const length of near(count, count + 1)) if (length >= 0) yield 'a'.repeat(length);
    }
    for (const character of [...ASCII, 'é', '\ud800']) {
      yield* [character + sample.slice(1), sample.slice(0, -1) + character, sample + character];
    }
  }
}

function edited(sample: Fields, [key, value]: Edit): Fields {
  const copy = { ...sample, [key]: value };
  if (value === undefined) delete copy[key];
  return copy;
}

function near(...bounds: (number | undefined)[]): number[] {
  return bounds.flatMap((bound) => (bound === undefined ? [] : [bound - 1, bound, bound + 1]));
}

function fieldsOf(schema: Schema = {}): string[] {
  return [...new Set([...Object.keys(schema.properties ?? {}), ...(schema.required ?? [])])];
}
