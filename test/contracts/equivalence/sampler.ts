import fc from 'fast-check';
import { conditionalsOf, type Schema, type SchemaFile } from './schema.js';

const ATTEMPTS = 5000;

/** Seeded values that a schema accepts. */
export class Sampler {
  private readonly numbers: Iterator<number>;
  private readonly matches = new Map<string, string[]>();

  constructor(
    readonly file: SchemaFile,
    private readonly seed: number,
  ) {
    const stream = fc.infiniteStream(fc.noBias(fc.nat()), { noHistory: true });
    this.numbers = fc.sample(stream, { seed, numRuns: 1 })[0]!;
  }

  value(union: Schema): unknown {
    const schema = this.pick(this.file.branches(union));
    if (conditionalsOf(schema).length === 0) return this.ignoringConditionals(schema);
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const value = this.ignoringConditionals(schema);
      if (this.file.accepts(schema, value)) return value;
    }
    throw new Error(`Found no value for ${JSON.stringify(schema)}`);
  }

  /** A value to which one conditional applies, with as few others as can be, since they could mask it. */
  valueMeeting(schema: Schema, condition: Schema): unknown {
    const applying = (value: unknown): number =>
      conditionalsOf(schema).filter((rule) => this.file.accepts(rule.if, value)).length;
    let best: unknown;
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const value = this.value(schema);
      if (!this.file.accepts(condition, value)) continue;
      if (applying(value) === 1) return value;
      if (best === undefined || applying(value) < applying(best)) best = value;
    }
    if (best === undefined) throw new Error(`Found no value for ${JSON.stringify(condition)}`);
    return best;
  }

  /** Distinct as far as the schema has enough values, whether or not it asks for that. */
  items({ items = {} }: Schema, length: number): unknown[] {
    const distinct = new Map<string, unknown>();
    for (let attempt = 0; distinct.size < length && attempt < 30 * length; attempt++) {
      const item = this.value(items);
      distinct.set(JSON.stringify(item), item);
    }
    const found = [...distinct.values()];
    return Array.from({ length }, (_, index) => found[index % found.length]);
  }

  private ignoringConditionals(schema: Schema): unknown {
    if ('const' in schema) return schema.const;
    if (schema.enum) return this.pick(schema.enum);
    const { minimum = 0, maximum = 1e6, minItems = 0, maxItems = 2, properties = {}, required = [] } = schema;
    switch (schema.type) {
      case 'object': {
        const present = Object.entries(properties).filter(([key]) => required.includes(key) || this.below(2));
        return Object.fromEntries(present.map(([key, property]) => [key, this.value(property)]));
      }
      case 'array':
        return this.items(schema, Math.min(minItems + this.below(3), maxItems));
      case 'string':
        return this.string(schema);
      case 'integer':
      case 'number':
        // With no bounds, such as an exit code, a rule is likely to turn on zero.
        if (!('minimum' in schema) && !('maximum' in schema)) return this.pick([0, 0, 1, -1]);
        return minimum + this.below(maximum - minimum + 1);
      case 'boolean':
        return this.pick([true, false]);
      default:
        return null;
    }
  }

  private string({ format, pattern, minLength = 0, maxLength = Infinity }: Schema): string {
    if (format === 'date-time') return new Date(this.below(2 ** 31) * 1001).toISOString();
    const texts = pattern ? this.matching(pattern) : ['', 'text', 'é 😀\n"', 'x'.repeat(minLength)];
    return this.pick(texts.filter(({ length }) => length >= minLength && length <= maxLength));
  }

  private matching(pattern: string): string[] {
    const texts =
      this.matches.get(pattern) ??
      fc.sample(fc.stringMatching(new RegExp(pattern)), { seed: this.seed, numRuns: 300 });
    this.matches.set(pattern, texts);
    return texts;
  }

  private pick<T>(choices: T[]): T {
    return choices[this.below(choices.length)]!;
  }

  private below(limit: number): number {
    return (this.numbers.next().value as number) % limit;
  }
}
