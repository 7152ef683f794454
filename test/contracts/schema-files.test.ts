import { readdirSync, readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { fullFormats } from 'ajv-formats/dist/formats.js';
import { OPERATIONS, recordSchemas } from '../../libs/contracts/index.js';
import { chat01, documents } from '../../scripts/schemas/documents.js';
import { renderSchema } from '../../scripts/schemas/schema-document.js';

it('has no schema file without a source', () => {
  expect(readdirSync('schemas').sort()).toEqual(documents.map(({ file }) => file).sort());
});

describe.each(documents)('schemas/$file', (document) => {
  const text = readFileSync(`schemas/${document.file}`, 'utf8').replaceAll('\r\n', '\n');

  it('is what `npm run schemas` writes', () => {
    expect(text).toBe(renderSchema(document));
  });

  it('uses only keywords of the standard', () => {
    const ajv = new Ajv2020({ strictSchema: true, strictTypes: false, formats: fullFormats });
    expect(() => ajv.compile(JSON.parse(text))).not.toThrow();
    expect(text).not.toMatch(/"(discriminator|nullable)"/);
  });
});

it('lists the 24 kinds and 20 commands of CHAT-01, and writes a shared piece once', () => {
  const text = renderSchema(chat01);
  const { oneOf, $defs } = JSON.parse(text);
  expect(oneOf).toEqual(Object.keys(recordSchemas).map((kind) => ({ $ref: `#/$defs/${kind}` })));
  expect([oneOf.length, $defs.command.oneOf.length, OPERATIONS.length]).toEqual([24, 20, 20]);
  expect(text.split('{0,127}')).toHaveLength(2);
});
