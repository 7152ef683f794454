import type { TSchema } from '@sinclair/typebox';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { requireValid } from '../../../libs/contracts/validation.js';
import { Mutator } from './mutator.js';
import { Sampler } from './sampler.js';
import { SchemaFile, type Schema } from './schema.js';

const SAMPLES_PER_VARIANT = 50;

export interface Comparison {
  reference: Schema;
  emitted: Schema;
  /** The server's own schemas, by the name that both files give them under `$defs`, or by `ROOT`. */
  runtime: Record<string, TSchema>;
  seed: number;
  stopsAtFirstDisagreement?: boolean;
}

export interface Disagreement {
  variant: string;
  verdicts: Record<'reference' | 'emitted' | 'runtime', boolean>;
  value: unknown;
}

export interface Outcome {
  /** By definition, and by each alternative of one that is a union. */
  counts: Record<string, { accepted: number; rejected: number }>;
  /** The first of each variant. */
  disagreements: Disagreement[];
}

/** Has all three judge values made from each file, so that a rule which only one of them has is met too. */
export function compare({ runtime, seed, stopsAtFirstDisagreement, ...schemas }: Comparison): Outcome {
  const reference = new SchemaFile(schemas.reference);
  const emitted = new SchemaFile(schemas.emitted);
  const outcome: Outcome = { counts: {}, disagreements: [] };
  for (const source of [reference, emitted]) {
    const sampler = new Sampler(source, seed);
    for (const [name, runtimeSchema] of Object.entries(runtime)) {
      for (const [variant, value] of casesOf(sampler, name)) {
        tally(outcome, {
          variant,
          value,
          verdicts: {
            reference: reference.accepts(reference.definition(name), value),
            emitted: emitted.accepts(emitted.definition(name), value),
            runtime: serverAccepts(runtimeSchema, value),
          },
        });
        if (stopsAtFirstDisagreement && outcome.disagreements.length > 0) return outcome;
      }
    }
  }
  return outcome;
}

function* casesOf(sampler: Sampler, name: string): Generator<[variant: string, value: unknown]> {
  const branches = sampler.file.branches(sampler.file.definition(name));
  for (const branch of branches) {
    const tag = Object.values(branch.properties ?? {}).find((field) => typeof field.const === 'string');
    const variant = branches.length > 1 && tag ? `${name}/${String(tag.const)}` : name;
    for (let count = 0; count < SAMPLES_PER_VARIANT; count++) yield [variant, sampler.value(branch)];
    for (const value of new Mutator(sampler).around(branch)) yield [variant, value];
  }
}

function serverAccepts(schema: TSchema, value: unknown): boolean {
  try {
    requireValid(schema, value, 'value');
    return true;
  } catch (error) {
    if (error instanceof DecklogError) return false;
    throw error;
  }
}

function tally({ counts, disagreements }: Outcome, judged: Disagreement): void {
  const { variant, verdicts } = judged;
  const count = (counts[variant] ??= { accepted: 0, rejected: 0 });
  if (new Set(Object.values(verdicts)).size === 1) count[verdicts.reference ? 'accepted' : 'rejected'] += 1;
  else if (!disagreements.some((known) => known.variant === variant)) disagreements.push(judged);
}
