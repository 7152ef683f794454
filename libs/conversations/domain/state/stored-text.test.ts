import fc from 'fast-check';
import { asEdit, joinPieces } from './stored-text.js';

/** Saves each text in turn, checks that it reads back, and gives the code units that were stored after the first. */
async function storedFor([first, ...others]: string[]): Promise<number> {
  const blobs = new Map([['0', first]]);
  let [stored, earlier, total] = [{ blob: '0', digest: '' }, first, 0];
  for (const text of others) {
    const blob = String(blobs.size);
    const next = asEdit(stored, earlier, text, blob) ?? { stored: { blob, digest: '' }, ofNewBlob: text };
    if (next.ofNewBlob) blobs.set(blob, next.ofNewBlob);
    [stored, earlier] = [next.stored, text];
    total += JSON.stringify(next).length;
    expect((await joinPieces(stored, async (id) => blobs.get(id))) === text).toBe(true);
    expect(JSON.stringify(next)).not.toMatch(/\\ud[89a-f]/);
  }
  return total;
}

const numbered = (count: number, mark = '') =>
  Array.from({ length: count }, (_, line) => `${mark}${line}`.padStart(9, '.')).join('\n');
const series = (first: string, count: number, edit: (text: string, save: number) => string) =>
  Array.from({ length: count }).reduce((texts, _, save) => [...texts, edit(texts.at(-1), save)], [first]);

it('gives back each text of a series of edits, and cuts no character in half', async () => {
  const letters = fc.array(fc.constantFrom('a', '\n', '😀', '😁', '🈀', 'b😀'.repeat(300)), { maxLength: 4 });
  const changes = fc.array(fc.tuple(fc.nat(), fc.nat(40), letters), { maxLength: 4 });
  const changed = (text, [place, removed, added]) =>
    [...text].toSpliced(place % ([...text].length + 1), removed, ...added).join('');
  await fc.assert(
    fc.asyncProperty(fc.array(changes, { maxLength: 12 }), async (saves) => {
      const first = `${'ab😀😁🈀\n'.repeat(200)}${numbered(200, '😀')}`;
      await storedFor(series(first, saves.length, (text, save) => saves[save].reduce(changed, text)));
    }),
    { seed: 1, numRuns: 60 },
  );
});

it.each([
  ['lines', numbered(20_000)],
  ['one letter', 'x'.repeat(200_000)],
])('stores little for saves that each change both ends of %s', async (_what, pasted) => {
  expect(
    await storedFor(series(pasted, 50, (text, save) => `Before ${save}. ${text} After ${save}.`)),
  ).toBeLessThan(60_000);
});

it('stores a few times the text for one paste after another', async () => {
  const texts = series(numbered(1000), 19, (text, save) => text + numbered(1000, `${save}:`));
  expect(await storedFor(texts)).toBeLessThan(3 * texts.at(-1).length);
});
