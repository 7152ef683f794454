import { titleOfPrompt } from './title-of-prompt.js';

const KEY = `sk-${'Qz7'.repeat(30)}`;

it.each([
  ['  Fix the build\nand more', 'Fix the build'],
  [`Deploy with ${KEY} today`, 'Deploy with…'],
  [KEY, ''],
  ['字'.repeat(70), `${'字'.repeat(60)}…`],
])('names a prompt by its start, with a key in it whole or not at all: %#', (prompt, title) => {
  expect(titleOfPrompt(prompt)).toBe(title);
});
