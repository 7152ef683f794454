import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { MAX_PART_CODE_UNITS, splitIntoParts, textOf } from '../../contracts/index.js';
import { Mask, maskBytes } from './mask.js';
import { lift, MAX_WITHHOLDINGS, tidySecret, withhold } from './withholdings.js';

const SECRET = 'QZ7"K\\É😀WX9JV4';
const mask = new Mask([SECRET]);
const cutsOf = (length) => fc.uniqueArray(fc.integer({ min: 1, max: length - 1 }));
const cut = (whole, cuts) =>
  [0, ...cuts.toSorted((a, b) => a - b)].map((start, index, starts) => whole.slice(start, starts[index + 1]));

it('masks values, JSON inside strings and keys that a caller chose, and gives back the rest as it is', () => {
  const clean = { list: ['nothing', 1, null] };
  const masked = mask.value({
    clean,
    input: { [SECRET]: { id: SECRET } },
    text: JSON.stringify({ command: SECRET }),
  });
  expect(masked).toEqual({
    clean,
    input: { '[withheld]': { id: '[withheld]' } },
    text: '{"command":"[withheld]"}',
  });
  expect(masked.clean).toBe(clean);
  expect(mask.isInJson(JSON.stringify([JSON.stringify(SECRET)]))).toBe(true);
});

it('leaves the keys, names, states and times that programs go by', () => {
  const words = new Mask(['executions\nassistant\nsucceeded\n2026-03-04\nclaude-code']);
  const record = {
    role: 'assistant',
    state: 'succeeded',
    harness: 'claude-code',
    at: '2026-03-04T10:00:00Z',
  };
  const links = { self: '/api/v1/executions/get' };
  expect(words.value({ executions: [record], links, message: 'executions', title: 'assistant' })).toEqual({
    executions: [record],
    links,
    message: '[withheld]',
    title: '[withheld]',
  });
});

describe('a piece of a secret', () => {
  const KEY = 'key-v2-Hq83LmZp0TxR5vNc71WdKsYb94GfJe62';
  const keys = new Mask([KEY]);

  it('is hidden wherever it is cut, in text, JSON and bytes', async () => {
    const place = fc.integer({ min: 8, max: KEY.length - 8 });
    const isHidden = fc.asyncProperty(place, async (at) => {
      const [start, end] = [KEY.slice(0, at), KEY.slice(at)];
      expect([`Use ${start}`, `Use ${start}…`, `${end} it is`].map((text) => keys.text(text))).toEqual([
        'Use [withheld]',
        'Use [withheld]…',
        '[withheld] it is',
      ]);
      expect(keys.isInJson(JSON.stringify({ start }))).toBe(true);
      expect(String(await buffer(maskBytes(keys, ['Use ', ...start])))).toBe(`Use ${'*'.repeat(at)}`);
    });
    await fc.assert(isHidden, { seed: 1, numRuns: 50 });
  });

  it.each([
    [`Use ${KEY.slice(0, -1)} for it`, 'Use [withheld] for it'],
    [`Use ${KEY.replace('R5', 'r5')}.`, 'Use [withheld].'],
    [`(${KEY.slice(3, -3)})`, '([withheld])'],
    [`${KEY.slice(0, 24)}; rm -rf build`, '[withheld]; rm -rf build'],
  ])('is hidden in %s, and nothing else is', (text, shown) => expect(keys.text(text)).toBe(shown));

  it('is not taken from ordinary words that the secret holds', () => {
    const text = 'The password for production is not here.';
    expect(new Mask(['password=Hq83LmZp;database=production']).text(text)).toBe(text);
  });

  it('does not tell a right guess at the next letter from a wrong one', () => {
    for (let known = 8; known < KEY.length; known += 1)
      for (const after of ['', ' and so on']) {
        const guesses = [KEY[known], 'Q'].map((letter) => keys.text(KEY.slice(0, known) + letter + after));
        expect(guesses[0].replace(/[^\]] and/, 'Q and')).toBe(guesses[1]);
      }
  });

  it('is found in a long run of a secret that repeats itself', () => {
    expect(new Mask(['a'.repeat(8192)]).text('a'.repeat(1e5))).toBe('[withheld]');
  });
});

it('masks a secret in a URL and in base64', () => {
  expect(mask.text(`?key=${encodeURIComponent(SECRET)}&a`)).toBe('?key=[withheld]&a');
  for (const user of ['a:', 'ab:', 'abc:'])
    expect(mask.text(Buffer.from(user + SECRET).toString('base64'))).toMatch(/^.{4,8}\[withheld\].{0,4}$/);
});

it('masks secrets that overlap as one, and each line of a long one', () => {
  expect(new Mask(['abcdefgh', 'efghijkl']).text('<abcdefghijkl>')).toBe('<[withheld]>');
  const key = new Mask([tidySecret('\ufefffirst-line-1\r\nsecond-line-2\r\n\r\n')]);
  expect(key.text('+first-line-1\n+second-line-2\n')).toBe('+[withheld]\n+[withheld]\n');
  expect(key.text(JSON.stringify('"first-line-1"'))).toBe(JSON.stringify('"[withheld]"'));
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
  expect(mask.value(parts)[0]).toBe(parts[0]);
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
