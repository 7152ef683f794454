import { stripVTControlCharacters } from 'node:util';
import { approvalCard } from './approval-card.js';

it('shows the text that an edit replaces above its replacement, and keeps the order of edits', () => {
  const edits = Array.from({ length: 11 }, (_, index) => ({ newText: `b${index}`, oldText: `a${index}` }));
  const text = JSON.stringify({ arguments: { edits }, tool: 'edit' });

  const rows = approvalCard({ intentDisplay: { text, complete: true } }, { width: 80, height: 50 });

  expect(rows.slice(2, -1).map(stripVTControlCharacters)).toEqual(
    edits.flatMap((_, index) => [
      `│ edits.${index}.oldText: a${index}`,
      `│ edits.${index}.newText: b${index}`,
    ]),
  );
});
