import { writeFileSync } from 'node:fs';
import { documents } from './schemas/documents.js';
import { renderSchema } from './schemas/schema-document.js';

for (const document of documents) {
  writeFileSync(new URL(`../schemas/${document.file}`, import.meta.url), renderSchema(document));
  console.log(`Wrote schemas/${document.file}`);
}
