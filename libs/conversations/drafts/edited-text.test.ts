import fc from 'fast-check';
import { asEdit, joinPieces } from './edited-text.js';

it('gives back each text of a series of edits, and cuts no character in half', () => {
  const letters = fc.array(fc.constantFrom('a', 'b', '\n', '😀', '😁', '🈀'), { maxLength: 6 });
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(6), letters), { maxLength: 12 });
  const pasted = 'ab😀😁🈀\n'.repeat(500);
  fc.assert(
    fc.property(edits, (changes) => {
      let [stored, text] = [{ blob: 'pasted', digest: '' }, pasted];
      for (const [place, removed, added] of changes) {
        const characters = [...text];
        const next = characters.toSpliced(place % (characters.length + 1), removed, ...added).join('');
        [stored, text] = [asEdit(stored, text, next), next];
        expect(joinPieces(stored.pieces, pasted)).toBe(text);
        expect(stored.pieces.every((piece) => joinPieces([piece], pasted).isWellFormed())).toBe(true);
      }
    }),
    { seed: 1, numRuns: 100 },
  );
});

it('leaves a text that is mostly new to a blob of its own', () => {
  expect(asEdit({ blob: 'pasted', digest: '' }, 'a'.repeat(9000), 'b'.repeat(9000))).toBeUndefined();
});
