import fc from 'fast-check';
import { requireFewValues } from '../../libs/api/json-bodies.js';

it('counts the values of a list exactly, whatever its texts hold', () => {
  const text = fc.string({ unit: fc.constantFrom('"', '\\', ',', '[', '{', 'é') });
  fc.assert(
    fc.property(fc.array(text, { minLength: 1 }), (texts) => {
      const [json, values] = [JSON.stringify(texts), texts.length + 1];
      requireFewValues(json, values, 'A body');
      expect(() => requireFewValues(json, values - 1, 'A body')).toThrow(`can hold ${values - 1} values`);
    }),
    { seed: 1 },
  );
});
