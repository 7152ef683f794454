import { Type } from '@sinclair/typebox';
import canonicalize from 'canonicalize';
import fc from 'fast-check';
import { canonicalJson, inKeyOrder, isInKeyOrder } from '../../libs/contracts/digest.js';
import { requireValid } from '../../libs/contracts/validation.js';

describe('canonical JSON', () => {
  const keys = fc.oneof(fc.constantFrom('', 'a', 'B', 'b', '2', '10', '\uffff', '😀'), fc.string());
  const { value: values } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.jsonValue({ maxDepth: 0 }),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(keys, tie('value'), { maxKeys: 4, noNullPrototype: true }),
    ),
  }));

  it("is the library's, whether or not the keys are in order already", () => {
    fc.assert(
      fc.property(values, (value) => {
        for (const form of [value, inKeyOrder(value)]) expect(canonicalJson(form)).toBe(canonicalize(form));
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  it('knows keys that are in order from those that are not', () => {
    const event = { b: [{ d: 1, c: undefined }], a: null };
    expect([event, inKeyOrder(event), { 2: 0, 10: 0 }].map(isInKeyOrder)).toEqual([false, true, false]);
  });
});

it('counts the length of a text in characters, as JSON Schema does', () => {
  const Short = Type.String({ maxLength: 3 });
  for (const text of ['abc', '😀😀😀', 'a😀b']) expect(requireValid(Short, text, 'A name')).toBe(text);
  for (const text of ['abcd', '😀😀😀😀', '😀abc'])
    expect(() => requireValid(Short, text, 'A name')).toThrow('at most 3 characters');
});
