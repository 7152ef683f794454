import { violationsIn } from '../support/validated-client.js';
import { receipt, target } from './records.js';

const valid = receipt({ id: 'receipt', target, reasonCode: null, event: null });

it('passes a valid record, and finds a broken or unknown one at any depth', () => {
  expect(violationsIn({ items: [valid], nextCursor: null })).toEqual([]);
  expect(violationsIn({ items: [{ ...valid, revision: 0 }, { kind: 'note' }] })).toEqual([
    expect.stringContaining('receipt.revision must be a whole number of 1 or more'),
    expect.stringContaining('note is not a kind of record'),
  ]);
});
