import { readFileSync } from 'node:fs';
import { Type } from '@sinclair/typebox';
import { Command, recordSchemas } from '../../../libs/contracts/index.js';
import { compare } from './compare.js';

const read = () => JSON.parse(readFileSync('schemas/chat-01.schema.json', 'utf8'));
const definitions = { ...recordSchemas, command: Command };

function compareAltered(name, alter) {
  const reference = read();
  alter(reference.$defs[name], reference.$defs);
  return compare({
    reference,
    emitted: read(),
    runtime: { [name]: definitions[name] },
    seed: 1,
    stopsAtFirstDisagreement: true,
  });
}

it('finds no difference between equal schemas, on values of both verdicts', () => {
  const { counts, disagreements } = compareAltered('draft', () => undefined);
  expect(disagreements).toEqual([]);
  expect(counts.draft.accepted).toBeGreaterThan(100);
  expect(counts.draft.rejected).toBeGreaterThan(100);
});

it.each([
  ['a higher maximum', 'upload', (upload) => (upload.properties.size.maximum += 1)],
  ['a lower minimum', 'upload', (upload) => (upload.properties.size.minimum -= 1)],
  ['a shorter text', 'draft', (_, all) => (all.text.maxLength -= 1)],
  ['a longer list', 'draft', (draft) => (draft.properties.attachments.maxItems += 1)],
  ['repeats in a set', 'draft', (draft) => delete draft.properties.attachments.uniqueItems],
  ['one more state', 'draft', (draft) => draft.properties.state.enum.push('lost')],
  ['one state fewer', 'draft', (draft) => draft.properties.state.enum.pop()],
  ['an optional key', 'draft', (draft) => draft.required.pop()],
  ['an open object', 'receipt', (_, all) => delete all.target.additionalProperties],
  ['a longer id', 'draft', (_, all) => (all.id.pattern = all.id.pattern.replace('127', '128'))],
  ['another character in ids', 'draft', (_, all) => (all.id.pattern = all.id.pattern.replace(':', ':@'))],
  ['a time that is no date', 'draft', (_, all) => delete all.time.format],
  ['a missing command', 'command', (command) => command.oneOf.pop()],
  ['a missing conditional', 'nativeDecision', (decision) => delete decision.allOf],
  ['a narrower condition', 'queueItem', (item) => item.allOf[0].if.properties.state.enum.pop()],
  ['a weaker consequence', 'queueItem', (item) => delete item.allOf[0].then.properties.recoveredDraft],
  ['a missing conditional in a list', 'entry', (_, all) => delete all.contentBlock.oneOf[1].allOf],
])('notices %s', (_difference, name, alter) => {
  const [first] = compareAltered(name, alter).disagreements;
  expect(first.verdicts.reference).toBe(!first.verdicts.emitted);
});

it('notices a runtime validator that differs from both files', () => {
  const runtime = { generation: Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER }) };
  expect(compare({ reference: read(), emitted: read(), runtime, seed: 1 }).disagreements).toEqual([
    { variant: 'generation', value: 0, verdicts: { reference: false, emitted: false, runtime: true } },
  ]);
});
