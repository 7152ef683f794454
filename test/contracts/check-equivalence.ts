// Usage: tsx test/contracts/check-equivalence.ts FOLDER_OF_REFERENCE_SCHEMAS
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import type { TSchema } from '@sinclair/typebox';
import { Command, recordSchemas } from '../../libs/contracts/index.js';
import { chat01, resultV1 } from '../../scripts/schemas/documents.js';
import { reportAnswer, reportInput } from '../../scripts/schemas/execution-documents.js';
import { compare } from './equivalence/compare.js';
import { ROOT, type Schema } from './equivalence/schema.js';

const SEED = 1;
const contracts: Record<string, Record<string, TSchema>> = {
  [chat01.file]: { ...recordSchemas, command: Command, [ROOT]: chat01.root as TSchema },
  [resultV1.file]: { ...resultV1.definitions, [ROOT]: resultV1.root as TSchema },
  [reportInput.file]: { ...reportInput.definitions, [ROOT]: reportInput.root as TSchema },
  [reportAnswer.file]: { ...reportAnswer.definitions, [ROOT]: reportAnswer.root as TSchema },
};

const [referenceFolder] = process.argv.slice(2);
if (!referenceFolder) throw new Error('Name the folder that holds the reference schemas.');
const read = (folder: string, file: string): Schema => JSON.parse(readFileSync(join(folder, file), 'utf8'));

for (const [file, runtime] of Object.entries(contracts)) {
  const [reference, emitted] = [read(referenceFolder, file), read('schemas', file)];
  const { counts, disagreements } = compare({ reference, emitted, runtime, seed: SEED });
  const oneSided = Object.keys(counts).filter((name) => !counts[name]?.accepted || !counts[name].rejected);
  const total = (verdict: 'accepted' | 'rejected'): number =>
    Object.values(counts).reduce((sum, count) => sum + count[verdict], 0);

  console.table(counts);
  for (const one of disagreements) console.error(inspect(one, { depth: 6, maxStringLength: 200 }));
  for (const name of oneSided) console.error(`${name} was never accepted, or never rejected.`);
  console.log(
    `${file}: all three accepted ${total('accepted')} values and rejected ${total('rejected')}, ` +
      `and differ on ${disagreements.length} variants (seed ${SEED}).`,
  );
  if (disagreements.length + oneSided.length > 0) process.exitCode = 1;
}
