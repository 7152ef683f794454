import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { splitIntoParts, MAX_PART_CODE_UNITS, textOf } from '../../contracts/index.js';
import { maskBytes } from './mask-bytes.js';
import { Mask } from './mask.js';
import { lift, MAX_WITHHOLDINGS, tidySecret, withhold } from './withholdings.js';

const SECRET = 'QZ7"K\\É😀WX9JV4';
const mask = new Mask([SECRET]);
const cutsOf = (length) => fc.uniqueArray(fc.integer({ min: 1, max: length - 1 }));
const cut = (whole, cuts) =>
  [0, ...cuts.toSorted((a, b) => a - b)].map((start, index, starts) => whole.slice(start, starts[index + 1]));

it('masks keys, values and JSON inside strings, and gives back the rest as it is', () => {
  const clean = { list: ['nothing', 1, null] };
  const masked = mask.value({ clean, [SECRET]: `a ${SECRET} b`, call: JSON.stringify({ command: SECRET }) });
  expect(masked).toEqual({ clean, '[withheld]': 'a [withheld] b', call: '{"command":"[withheld]"}' });
  expect(masked.clean).toBe(clean);
  expect(mask.isInJson(JSON.stringify([JSON.stringify(SECRET)]))).toBe(true);
});

it('masks secrets that overlap as one, and each line of a long one', () => {
  expect(new Mask(['abcdefgh', 'efghijkl']).text('<abcdefghijkl>')).toBe('<[withheld]>');
  const key = new Mask([tidySecret('\ufefffirst-line-1\r\nsecond-line-2\r\n\r\n')]);
  expect(key.text('+first-line-1\r\n+second-line-2')).toBe('+[withheld]\r\n+[withheld]');
});

it('shows at most three characters of a secret, however it is cut into deltas', () => {
  const text = `say ${SECRET} and ${SECRET}.`;
  fc.assert(
    fc.property(cutsOf(text.length), (cuts) => {
      const deltas = cut(text, cuts);
      const shown = deltas.map((delta, index) => mask.delta(delta, deltas.slice(0, index).reverse()));
      expect(shown.join('')).toMatch(/^say (Q|QZ|QZ7)?\[withheld\] and (Q|QZ|QZ7)?\[withheld\]\.$/);
    }),
    { seed: 1, numRuns: 300 },
  );
});

it('finds a secret between two parts of a message, but not in JSON that only looks like one', () => {
  const parts = splitIntoParts([{ type: 'text', text: `${'x'.repeat(MAX_PART_CODE_UNITS - 6)}${SECRET}!` }]);
  const texts = mask.messages(parts).map(([block]) => textOf(block).replaceAll('x', ''));
  expect(texts).toEqual(['[withheld]', '[withheld]!']);
  expect(mask.value(parts)).toBe(parts);
});

it('overwrites bytes in place, however they are cut into chunks', async () => {
  const bytes = Buffer.concat([Buffer.from([0xff, 0]), Buffer.from(`${SECRET}${SECRET} QZ7`)]);
  const expected = Buffer.from(bytes).fill('*', 2, bytes.length - 4);
  await fc.assert(
    fc.asyncProperty(cutsOf(bytes.length), async (cuts) => {
      expect(await buffer(maskBytes(mask, cut(bytes, cuts)))).toEqual(expected);
    }),
    { seed: 1, numRuns: 100 },
  );
});

it('refuses what is too short, too long, the marker or one too many, and takes a repeat as done', () => {
  const one = (secret) => ({ id: secret, secret, reason: '', by: 'admin', at: '' });
  expect(() => withhold([], one('short'))).toThrow('this one has 5');
  expect(() => withhold([], one('x'.repeat(8193)))).toThrow('this one has 8193');
  expect(() => withhold([], one('withheld'))).toThrow('marker');
  const full = Array.from({ length: MAX_WITHHOLDINGS }, (_, index) => one(`a secret ${index}`));
  expect(() => withhold(full, one(SECRET))).toThrow('At most 200');
  expect(withhold(full, one('a secret 7'))).toEqual([]);
  expect(() => lift([], 'unknown')).toThrow('no such withholding');
});
