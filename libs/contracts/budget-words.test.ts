import { chargeOf, spentBy, spentInWords } from './budget-words.js';

const usage = {
  inputTokens: 200_000,
  outputTokens: 10_000,
  cacheReadTokens: 30_000,
  cacheWriteTokens: 10_000,
};

it('counts and shows tokens where a call had no price, and dollars where it had one', () => {
  const [unpriced, priced] = [0, 1.2].map((costUsd) => spentBy({ ...usage, costUsd }));
  expect([chargeOf(unpriced), spentInWords(unpriced, 2)]).toEqual([0.25, '250,000 of 2,000,000 tokens']);
  expect([chargeOf(priced), spentInWords(priced, 2)]).toEqual([1.2, '$1.20 of $2.00']);
});
