import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';

/** Checks a tree of files that hold only these type imports. */
function check(imports: [from: string, to: string][]) {
  const cwd = mkdtempSync(join(tmpdir(), 'decklog-imports-'));
  const files = new Set(['apps/server/main', 'libs/contracts/index', ...imports.flat()]);
  for (const file of [...files].filter((name) => !name.endsWith('absent'))) {
    const lines = imports
      .filter(([from]) => from === file)
      .map(([, to], index) => `import type { T as T${index} } from './${relative(dirname(file), to)}.js';\n`);
    mkdirSync(join(cwd, dirname(file)), { recursive: true });
    writeFileSync(join(cwd, `${file}.ts`), `${lines.join('')}export type T = 1;\n`);
  }
  const run = spawnSync(process.execPath, [resolve('scripts/check-imports.mjs')], { cwd, encoding: 'utf8' });
  rmSync(cwd, { recursive: true });
  return run;
}

it('lets imports run one way, through an index', () => {
  const { status, stdout } = check([
    ['libs/tasks/a', 'libs/hosts/index'],
    ['libs/tasks/a', 'libs/contracts/errors'],
    ['apps/cli/a', 'libs/tasks/a'],
    ['libs/tasks/a', 'libs/tasks/one/a'],
    ['libs/tasks/one/a', 'libs/tasks/b'],
  ]);
  expect([status, stdout]).toEqual([0, expect.stringContaining('no dependency violations')]);
});

it('names each import that breaks a rule', () => {
  const broken: [rule: string, from: string, to: string][] = [
    ['one-way', 'libs/hosts/a', 'libs/tasks/index'],
    ['listed-library', 'libs/unlisted/a', 'libs/contracts/index'],
    ['only-contracts', 'libs/client/a', 'libs/event-log/index'],
    ['no-app-in-library', 'libs/usage/a', 'apps/server/main'],
    ['no-test-in-product', 'libs/usage/b', 'test/support/a'],
    ['through-index', 'libs/audit/a', 'libs/access/a'],
    ['no-circle', 'libs/inbox/a', 'libs/inbox/b'],
    ['no-circle', 'libs/inbox/b', 'libs/inbox/a'],
    ['resolvable', 'libs/search/a', 'libs/search/absent'],
  ];
  const { status, stdout } = check(broken.map(([, from, to]) => [from, to]));
  expect(status).toBe(1);
  for (const [rule, from] of broken) expect(stdout).toContain(`error ${rule}: ${from}.ts`);
});

it('finds a circle of siblings that no files form, through subfolders and through a file beside them', () => {
  const { status, stdout } = check([
    ['libs/tasks/one/a', 'libs/tasks/two/deep/a'],
    ['libs/tasks/two/b', 'libs/tasks/beside'],
    ['libs/tasks/beside', 'libs/tasks/one/deep/b'],
  ]);
  expect([status, stdout]).toEqual([
    1,
    expect.stringContaining('no-sibling-circle: libs/tasks/one → libs/tasks/two'),
  ]);
});
