import { fieldLines } from './field-lines.js';

it('shows the text that an edit replaces above its replacement, and keeps the order of edits', () => {
  const edits = Array.from({ length: 11 }, (_, index) => ({ newText: `b${index}`, oldText: `a${index}` }));

  expect(fieldLines('', { edits })).toEqual(
    edits.flatMap((_, index) => [`edits.${index}.oldText: a${index}`, `edits.${index}.newText: b${index}`]),
  );
});
