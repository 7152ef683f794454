import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import os from 'node:os';
import { join } from 'node:path';
import { judge } from './judge.js';

const root = mkdtempSync(join(os.tmpdir(), 'decklog-policy-'));
const workspace = join(root, 'work');
const rules = { allow: ['npm test', 'git diff *', 'head *'], deny: ['git push *', 'rm -rf *'] };

async function answer(mode, harness, tool, args) {
  const verdict = await judge({ mode, ...rules }, workspace, { harness, tool, arguments: args });
  return verdict === null ? 'asks' : verdict.allow ? 'passes' : 'denies';
}

beforeAll(() => {
  mkdirSync(join(workspace, '.git'), { recursive: true });
  mkdirSync(join(root, 'outside'));
  const links = { out: '../outside', dangling: '../outside/new', meta: '.git', loop: 'loop' };
  const respelled = { 'a b': '../outside', 'it\u2019s': '../outside' };
  for (const [name, target] of Object.entries({ ...links, ...respelled }))
    symlinkSync(target, join(workspace, name));
});
afterAll(() => rmSync(root, { recursive: true }));

it.each([
  ['ask', 'read', 'src/new.ts', 'passes'],
  ['ask', 'read', '@src/new.ts', 'passes'],
  ['ask', 'read', '..dotted', 'passes'],
  ['ask', 'grep', undefined, 'passes'],
  ...['../x', '@../x', '~/x', '@~', 'out/x', 'loop', 'a\u00A0b/x', "it's", 'file:///x', 7].map((path) => [
    'ask',
    'read',
    path,
    'asks',
  ]),
  ['ask', 'write', 'a.ts', 'asks'],
  ['auto-edit', 'write', 'deep/new/a.ts', 'passes'],
  ...['dangling', '.git/config', 'meta/hooks/x', 'sub/.PI/settings.json', '../work-2/x'].map((path) => [
    'auto-edit',
    'write',
    path,
    'asks',
  ]),
  ['auto-edit', 'unknown', 'a.ts', 'asks'],
  ['auto', 'write', '../x', 'passes'],
])('in mode %s, pi %s of %j %s', async (mode, tool, path, expected) => {
  expect(await answer(mode, 'pi', tool, { path })).toBe(expected);
});

it.each([
  ['Read', '/a.ts', 'passes'],
  ['Edit', '/a.ts', 'passes'],
  ['Read', '/out/../secret', 'asks'],
  ['Write', '/.claude/settings.json', 'asks'],
  ['Write', '/.mcp.json ', 'asks'],
])('in mode auto-edit, Claude Code %s of WORKSPACE%s %s', async (tool, path, expected) => {
  expect(await answer('auto-edit', 'claude-code', tool, { file_path: workspace + path })).toBe(expected);
});

it.each([
  'npm test',
  `npm 'test'`,
  'git diff',
  'git diff HEAD~1 "a b" | head -5 && npm test',
  'npm test\ngit diff',
])('passes %j by rule', async (command) =>
  expect(await answer('ask', 'pi', 'bash', { command })).toBe('passes'),
);

it.each([
  ...[
    '',
    'npm test x',
    'npm test; ls',
    'npm test &',
    './npm test',
    'A=1 npm test',
    'npm test > x',
    'npm test &&',
  ],
  ...['$(npm test)', '`ls`', '"$A"', '<(ls)', '*', '{a,b}', '~/x', "$'a'", '"open', '<<E\nx\nE', 'a\rb'].map(
    (rest) => `git diff ${rest}`,
  ),
])('asks about %j', async (command) => expect(await answer('ask', 'pi', 'bash', { command })).toBe('asks'));

it.each([
  ...[
    'git push',
    'npm test && git push -f',
    'echo "$(git push)"',
    'echo `rm -rf x`',
    'cat <<E\n$(git push)\nE',
  ],
  ...[
    '/usr/bin/git push',
    'git -C . -c a=b --no-pager push',
    'A=1 g\\it "push"',
    'sudo -u x rm -rf y',
    `bash -lc 'eval git push'`,
    'if :; then git push; fi',
  ],
])('denies %j in every mode', async (command) => {
  for (const mode of ['ask', 'auto-edit', 'sandboxed', 'auto'])
    expect(await answer(mode, 'claude-code', 'Bash', { command })).toBe('denies');
});

it('in mode auto, asks only about what it cannot check against the deny rules', async () => {
  expect(await answer('auto', 'pi', 'bash', { command: 'echo git push > $HOME/x' })).toBe('passes');
  expect(await answer('auto', 'pi', 'bash', { command: 'git -C . stash push' })).toBe('passes');
  expect(await answer('auto', 'pi', 'bash', { command: 'echo "open' })).toBe('asks');
});

describe('inside the sandbox', () => {
  const mcpServers = {
    'my-notes': { type: 'stdio' },
    tickets: { type: 'http' },
    db: { type: 'stdio' },
    db__cloud: { type: 'http' },
  };
  const policy = {
    allow: ['npm test', 'mcp__tickets__list'],
    deny: ['cat .env', 'mcp__db__drop'],
    inSandbox: true,
  };
  const inside = (mode, harness, tool, args = {}) =>
    judge({ mode, ...policy }, workspace, { harness, tool, arguments: args }, mcpServers);

  it.each([
    ['pi', 'bash', { command: 'npm ci && rm -r $TMPDIR/* > log' }, true],
    ['pi', 'bash', { command: 'ls; cat .env' }, false],
    ['pi', 'bash', { command: 'cat "open' }, undefined],
    ['pi', 'write', { path: '.github/ci.yml' }, true],
    ['pi', 'mcp__my_notes__add', {}, true],
    ['pi', 'Bash', { command: 'ls' }, undefined],
    ['pi', 'constructor', {}, undefined],
    ['claude-code', 'Read', { file_path: '/etc/os-release' }, true],
    ['claude-code', 'Skill', { skill: 'review' }, true],
    ['claude-code', 'mcp__my-notes__add', {}, true],
    ['claude-code', 'mcp__db__drop', {}, false],
    ['claude-code', 'mcp__tickets__list', {}, true],
    ['claude-code', 'mcp__tickets__close', {}, undefined],
    ['claude-code', 'mcp__db__cloud__query', {}, undefined],
    ['claude-code', 'mcp__unknown__query', {}, undefined],
    ['claude-code', 'WebFetch', {}, true],
    ['claude-code', 'SendMessage', { to: 'scout' }, true],
    ['claude-code', 'SendMessage', { to: 'uds:/run/other' }, false],
    ['claude-code', 'Monitor', { command: 'cat .env' }, false],
    ['claude-code', 'WebSearch', {}, undefined],
  ])('mode sandboxed answers %s %s %j with %s', async (harness, tool, args, allow) =>
    expect((await inside('sandboxed', harness, tool, args))?.allow).toBe(allow),
  );

  it.each([
    ...[
      'ls -la',
      'cat a b | grep -n x | sort -r | uniq -c | head',
      'cd src && wc -l a.ts',
      `sed -n '1,$p' a`,
    ],
    ...['git status', 'git --no-pager log --oneline -5', 'git diff HEAD~1 -- src', 'git branch -avv'],
    ...[`find . -name '*.ts' -o -type d`, 'rg -n todo src', 'ls a 2>/dev/null', 'git status 2>&1 | head'],
  ])('mode ask passes %j, and asks about it with no sandbox', async (command) => {
    expect(await inside('ask', 'pi', 'bash', { command })).toEqual({ allow: true, rule: 'only reads' });
    const call = { harness: 'pi', tool: 'bash', arguments: { command } };
    expect(await judge({ mode: 'ask', allow: [], deny: [] }, workspace, call)).toBeNull();
  });

  it.each([
    ...['ls > a', 'ls; rm a', 'cat $(rm a)', 'ls *', './ls', 'PATH=. ls', 'ls &', 'cat a | sh', 'env'],
    ...['ls 2>/dev/null >a', 'ls >&a', 'ls >/dev/null$(rm a)', 'ls {PATH}>/dev/null', 'ls >/dev/null/../a'],
    ...['find . -delete', `find . -exec rm '{}' +`, 'find . -fprintf a b', 'rg --pre ./x y', 'tree -ao a'],
    ...['sort -uo a a', 'sort --out=a', 'sort --compress-program=x', 'uniq a b', 'uniq -- -a -b'],
    ...[
      'sed -i 1d a',
      `sed -n 'w a' b`,
      'sed -n 1p a -i',
      'git commit',
      'git diff --output=a',
      'git grep -nOx y',
    ],
    ...[
      'git -c core.pager=x log',
      'git -C sub status',
      'cd sub && git status',
      'git branch x',
      'git branch -D x',
    ],
    ...['git remote add a b', 'cd sub && npm test'],
  ])('mode ask asks about %j', async (command) =>
    expect(await inside('ask', 'pi', 'bash', { command })).toBeNull(),
  );

  it('denies a command that only reads, if a rule says so', async () =>
    expect(await inside('ask', 'pi', 'bash', { command: 'cat .env' })).toMatchObject({ allow: false }));
});

it('asks about a fetch where no sandbox holds it to the network rules', async () =>
  expect(await answer('ask', 'claude-code', 'WebFetch', {})).toBe('asks'));
