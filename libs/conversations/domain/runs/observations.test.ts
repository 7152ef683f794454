import { MAX_PART_CODE_UNITS } from '../../../contracts/index.js';
import { groupText, observeGroup } from './observations.js';

const run = { conversation: 'c', execution: 'e', incarnation: 'i' };
const piece = (number, text, block = 0) => ({
  numbered: {
    ...run,
    number,
    observation: { type: 'text-streamed', message: 'm', block, kind: 'text', text },
  },
});
const numbersOf = (line) => groupText(line).map((group) => group.map(({ numbered }) => numbered.number));

it('groups neighbours of one block, up to the size of a part, and lets nothing overtake', () => {
  const other = { numbered: { ...run, number: 3, observation: { type: 'harness-ready' } } };
  const long = 'x'.repeat(MAX_PART_CODE_UNITS);
  const line = [piece(1, 'a'), piece(2, 'b'), other, piece(4, 'c'), piece(5, 'd', 1), piece(6, long, 1)];
  expect(numbersOf(line)).toEqual([[1, 2], [3], [4], [5], [6]]);
});

it.each([
  [0, [{ text: 'abc', observed: 3 }]],
  [2, [{ text: 'c', observed: 3 }]],
  [3, []],
])('stores only the pieces after number %i, and a repeated one once', (observed, events) => {
  const conversation = {
    binding: { execution: 'e' },
    run: { incarnation: 'i', observed },
    openMessages: [{ id: 'm' }],
  };
  const group = [piece(1, 'a'), piece(2, 'b'), piece(2, 'b'), piece(3, 'c')];
  expect(observeGroup(conversation, group, { id: 'id', at: '' })).toMatchObject(events);
});
