export const isWhole = process.env.DECKLOG_TEST_MATRIX === 'whole';

/**
 * For a slow test that can take any harness, log or screen. `npm test` runs it on the usual one, to stay quick,
 * and `npm run test:all` on each.
 */
export function usualOrAll<Variant>(usual: Variant, all: readonly Variant[]): readonly Variant[] {
  return isWhole ? all : [usual];
}
