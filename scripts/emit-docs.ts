import { readFileSync, writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { GENERATED, withGenerated } from './reference.js';

for (const page of Object.keys(GENERATED)) {
  const text = await withGenerated(page, readFileSync(page, 'utf8'));
  writeFileSync(page, await format(text, { ...(await resolveConfig(page)), filepath: page }));
  console.log(`Wrote ${page}`);
}
