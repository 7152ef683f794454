import fc from 'fast-check';
import { requireValid } from '../validation.js';
import { MAX_PART_CODE_UNITS, splitIntoParts, splitText, textOf, withText } from './content-parts.js';
import { Entry } from './history.js';

const text = (value) => ({ type: 'text', text: value }) as const;
const placements = (parts) =>
  parts.map((part) => part.map(({ block, fragment, lastFragment }) => [block, fragment, lastFragment]));

describe('splitText', () => {
  it('gives one empty piece for empty text, and none extra at an exact fit', () => {
    expect(splitText('')).toEqual(['']);
    expect(splitText('abcd', 2)).toEqual(['ab', 'cd']);
  });

  it('keeps a lone surrogate', () => {
    expect(splitText('a\ud83db', 2)).toEqual(['a\ud83d', 'b']);
  });

  it('loses nothing and cuts no character, wherever the limit falls', () => {
    const texts = fc.string({ unit: fc.constantFrom('a', 'é', '😀', '\u2028'), maxLength: 40 });
    const property = fc.property(texts, fc.integer({ min: 2, max: 9 }), (whole, limit) => {
      const pieces = splitText(whole, limit);
      expect(pieces.join('')).toBe(whole);
      expect(pieces.filter((piece) => piece.length > limit || !piece.isWellFormed())).toEqual([]);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('splitIntoParts', () => {
  it('gives one empty part for a message with no content', () => {
    expect(splitIntoParts([])).toEqual([[]]);
  });

  it('numbers the fragments of a long block, and fills the last part with what follows', () => {
    expect(placements(splitIntoParts([text('a'.repeat(MAX_PART_CODE_UNITS + 1)), text('b')]))).toEqual([
      [[0, 0, false]],
      [
        [0, 1, true],
        [1, 0, true],
      ],
    ]);
  });

  it('starts a new part after 64 blocks', () => {
    const parts = splitIntoParts(Array.from({ length: 65 }, () => text('a')));
    expect(parts.map((part) => part.length)).toEqual([64, 1]);
    expect(parts[1][0].block).toBe(64);
  });

  it.each([
    { type: 'text', text: '' },
    { type: 'thinking', text: '', visibility: 'permitted-visible' },
    { type: 'tool-call', call: 'c', name: 'bash', argumentsText: '' },
    { type: 'tool-result', call: 'c', text: '', isError: true },
    { type: 'compaction', summary: '', nativeEntry: 'n' },
  ] as const)('splits a long $type block into valid parts that join to the whole', (empty) => {
    const whole = `a${'😀'.repeat(300_000)}`;
    const parts = splitIntoParts([withText(empty, whole)]);
    for (const part of parts) requireValid(Entry.properties.content, part, 'content');
    expect(parts.flat().map(textOf).join('')).toBe(whole);
    for (const fragment of parts.flat()) expect(withText(fragment, '')).toMatchObject(empty);
  });

  it('leaves an attachment whole', () => {
    expect(splitIntoParts([{ type: 'attachment', attachment: 'u' }])).toEqual([
      [{ type: 'attachment', attachment: 'u', block: 0, fragment: 0, lastFragment: true }],
    ]);
  });
});
