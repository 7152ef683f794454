import fc from 'fast-check';
import { jsonOf, jsonOfEach, jsonSize } from '../../libs/event-log/index.js';

const text = fc.string({ unit: fc.constantFrom('a', '"', '\\', '\n', 'é', '😀', '\ud83d') });
const record = fc.dictionary(text, fc.oneof(text, fc.jsonValue(), fc.constant(undefined)), { maxKeys: 4 });

it('gives what JSON.stringify does, whichever lists were serialised by item before', () => {
  const lists = fc.dictionary(text, fc.tuple(fc.array(record, { maxLength: 3 }), fc.boolean()), {
    maxKeys: 3,
  });
  const property = fc.property(record, lists, record, (before, listed, after) => {
    const payload = { ...before };
    for (const [key, [list, isByItem]] of Object.entries(listed)) {
      payload[key] = list;
      if (isByItem) expect(jsonOfEach(list).map(String)).toEqual(list.map((item) => JSON.stringify(item)));
    }
    Object.assign(payload, after);
    const expected = JSON.stringify(payload);
    expect([String(jsonOf(payload)), jsonSize(payload)]).toEqual([expected, Buffer.byteLength(expected)]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it('serialises an item once for its list and its payload', () => {
  const toJSON = jest.fn(() => 'item');
  const payload = { list: [{ toJSON }] };
  jsonOfEach(payload.list);
  expect([jsonOf(payload), ...jsonOfEach(payload.list)].map(String)).toEqual(['{"list":["item"]}', '"item"']);
  expect(toJSON).toHaveBeenCalledTimes(1);
});

it('does not take a changed copy for the original', () => {
  const original = { text: 'old' };
  jsonOf(original);
  expect(String(jsonOf({ ...original, text: 'new' }))).toBe('{"text":"new"}');
});

it('takes frozen values', () => {
  const list = Object.freeze([{ n: 1 }]);
  expect([...jsonOfEach(list), jsonOf(Object.freeze({ list }))].map(String)).toEqual([
    '{"n":1}',
    '{"list":[{"n":1}]}',
  ]);
});
