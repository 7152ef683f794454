import fc from 'fast-check';

/** What JSON can hold, and what code that expects text or a count is least ready for. */
const AWKWARD = [
  ...[undefined, null, true, -1, 0.5, 1e308, [], [null], {}, { toString: 1 }, { length: 1e9 }],
  ...['', ' ', 'a b', '\0', '\ud800', '__proto__', 'constructor', 'x'.repeat(5000)],
];

const anyValue = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom<unknown>(...AWKWARD) },
  { weight: 1, arbitrary: fc.jsonValue({ maxDepth: 2 }) },
);

/** The documents as JSON, with one or two values at any depth replaced or left out. */
export function withOtherValues(documents: object[]): fc.Arbitrary<string[]> {
  const write = (changes: Map<number, unknown>) => {
    let place = 0;
    const lines = documents.map((document) => {
      // A replacement is written as it is, and takes no places.
      const replacements: string[] = [];
      return JSON.stringify(document, (key, own) => {
        if (key === '' || !changes.has(place++)) return own;
        const json = JSON.stringify(changes.get(place - 1));
        return json && `«${replacements.push(json) - 1}»`;
      }).replace(/"«(\d)»"/g, (_, index) => replacements[index]);
    });
    return { lines, places: place };
  };
  const change = fc.tuple(fc.noBias(fc.nat(write(new Map()).places - 1)), anyValue);
  return fc.array(change, { minLength: 1, maxLength: 2 }).map((changes) => write(new Map(changes)).lines);
}

/** The text with up to three stretches cut out or overwritten. */
export function withDamage(text: string): fc.Arbitrary<string> {
  const patch = fc.oneof(
    fc.constantFrom('', ...'{}[]",:\\\n\r\0.-9e\ufeff\u2028'),
    fc.string({ maxLength: 4 }),
  );
  const edit = fc.tuple(fc.noBias(fc.nat(text.length)), fc.nat(8), patch);
  return fc
    .array(edit, { minLength: 1, maxLength: 3 })
    .map((edits) =>
      edits.reduce((now, [at, length, put]) => now.slice(0, at) + put + now.slice(at + length), text),
    );
}

/** Seeded, so that CI is steady. `FUZZ_SEED` and `FUZZ_SCALE` are for a longer hunt. */
export function runs(count: number): { seed: number; numRuns: number } {
  return { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: count * Number(process.env.FUZZ_SCALE ?? 1) };
}
