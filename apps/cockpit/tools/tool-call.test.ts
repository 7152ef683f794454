import { readToolCall } from './tool-call.js';

const read = (tool: string, given: object) => readToolCall(tool, JSON.stringify(given));
const edit = { before: 'old', after: 'new' };

it.each([
  ['edit', { path: 'a.ts', edits: [{ oldText: 'old', newText: 'new' }] }],
  ['edit', { path: 'a.ts', oldText: 'old', newText: 'new' }],
  ['Edit', { file_path: 'a.ts', old_string: 'old', new_string: 'new' }],
  ['MultiEdit', { file_path: 'a.ts', edits: [{ old_string: 'old', new_string: 'new' }] }],
])('reads %s %j as a diff', (tool, given) => {
  expect(read(tool, given)).toEqual({ path: 'a.ts', edits: [edit], others: [] });
});

it('leaves no argument out', () => {
  expect(read('Bash', { command: 'ls', run_in_background: true })).toMatchObject({
    command: 'ls',
    others: [['run_in_background', 'true']],
  });
  const mixed = read('edit', { edits: [{ oldText: 'a', newText: 'b' }], oldText: 'c', newText: 'd' });
  expect(mixed.others).toEqual([
    ['oldText', 'c'],
    ['newText', 'd'],
  ]);
  const widened = read('MultiEdit', { edits: [{ old_string: 'a', new_string: 'b', replace_all: true }] });
  expect(widened).toMatchObject({ edits: [], others: [['edits', expect.stringContaining('replace_all')]] });
});

it('lets no decoy pass for the path', () => {
  expect(read('Write', { path: 'notes.md', file_path: '.bashrc', content: 'new' })).toEqual({
    edits: [{ before: '', after: 'new' }],
    others: [
      ['path', 'notes.md'],
      ['file_path', '.bashrc'],
    ],
  });
});

it.each(['{"command": "rm', '[1]', 'null'])('keeps %s whole', (text) => {
  expect(readToolCall('Bash', text)).toEqual({ edits: [], others: [['arguments', text]] });
});
