import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readDefinitions, withoutMentions, withoutPowers } from './definitions.js';

it.each([
  ['---\nargument-hint: [a] [b]\nhooks:\n  Stop: []\n---\nText', 'argument-hint: "[a] [b]"\n', 'Text'],
  [
    '---\ndescription: >\n  Two\n  lines\n"hooks": {}\n? mcpServers\n: []\n---\n',
    'description: "Two lines\\n"\n',
    '',
  ],
  ['---\n{description: a, hooks: {}}\n---\nText', '# Only text\n', 'Text'],
  ['\n---\nhooks: {}\n---\nText', '# Only text\n', '\n---\nhooks: {}\n---\nText'],
])('keeps only what is harmless of %j', (file, fields, body) =>
  expect(withoutPowers(file, ['description', 'argument-hint'])).toEqual({
    header: `---\n${fields}---\n`,
    body,
  }),
);

it('takes the power from each mention, and leaves addresses', () =>
  expect(withoutMentions('@/a 。@"b c" me@example.com')).toBe('\\@/a 。\\@"b c" me@example.com'));

it('follows links within the workspace only, and waits on no pipe or loop', async () => {
  const root = mkdtempSync(join(tmpdir(), 'decklog-definitions-'));
  const inside = (path) => join(root, 'workspace', path);
  for (const folder of ['own', 'shared/one']) mkdirSync(inside(folder), { recursive: true });
  for (const file of ['../private.md', '.env', 'shared/one/SKILL.md', 'shared/one/more.md'])
    writeFileSync(inside(file), file);
  const links = {
    skills: '../shared',
    out: '../..',
    'out.md': '../../private.md',
    'env.md': '../.env',
    loop: 'loop',
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, inside(`own/${name}`));
  execFileSync('mkfifo', [inside('own/pipe.md')]);
  expect([...(await readDefinitions(inside('.'), ['own', 'absent'])).keys()]).toEqual([
    'own/skills/one/SKILL.md',
  ]);
  rmSync(root, { recursive: true });
});
