import { titleFrom } from './titles.js';

it.each([
  ['  Fix the\n flaky test ', 'Fix the flaky test'],
  ['Use the key sk-0123456789abcdef please', 'Use the key …'],
  ['错'.repeat(30), `${'错'.repeat(19)}…`],
])('makes a title of %j, and leaves no piece of a word that may be a secret', (text, title) => {
  expect(titleFrom(text, 20)).toBe(title);
});
