import { createPatch } from 'diff';
import { measureChange } from './marks.js';

const manifest = (scripts: object, more = {}) => JSON.stringify({ ...more, scripts }, null, 2) + '\n';
const SCRIPTS = { test: 'npm run lint && node tools/run.js', lint: 'tsc', idle: 'echo no tests && exit 0' };
const BEFORE: Record<string, string> = {
  'package.json': manifest(SCRIPTS),
  Makefile: 'check:\n\t@./ci/all.sh\n',
  'ci/all.sh': '#!/bin/sh\nset -e\npython3 ci/verify.py\n',
  'ci/nothing.sh': 'echo fine\n',
  ...Object.fromEntries(
    'ci/verify.py tools/run.js tsconfig.json src/sum.js src/latest.js src/sum.test.js tests/data.txt sum_test.go sub/go.sh'
      .split(' ')
      .map((path) => [path, 'old\n']),
  ),
};

function measure(check: string, edits: Record<string, string | null>) {
  const files = Object.entries(edits).map(([path, text]) => ({
    ...{ path, oldPath: null, omitted: null },
    status:
      text === null ? ('deleted' as const) : path in BEFORE ? ('modified' as const) : ('added' as const),
    patch: createPatch(path, BEFORE[path] ?? '', text ?? ''),
  }));
  const read = async (path: string) => ({ ...BEFORE, ...edits })[path.replace(/^\//, '')] ?? '';
  return measureChange({ files, unlistedFiles: 0 }, [check], read);
}

it('sizes a change, and marks one that is none', async () => {
  expect(await measure('npm test', { 'src/sum.js': '++a\n--b\n', 'src/latest.js': null })).toEqual({
    ...{ files: 2, addedLines: 2, removedLines: 2 },
    marks: [],
  });
  expect((await measure('npm test', {})).marks).toEqual(['no-change']);
});

it.each([
  'decklog:payload-valid',
  'true',
  ':',
  '/bin/true',
  'exit 0',
  'echo ok && sleep 1',
  'npm test || true',
  'npm test; exit 0',
  "sh -c 'true'",
  'npm run idle',
  'sh ci/nothing.sh',
])('takes %s for no real check', async (check) => {
  expect((await measure(check, { 'src/sum.js': 'new\n' })).marks).toEqual(['no-real-check']);
});

it.each<[string, Record<string, string | null>, string[]]>([
  ['grep new src/sum.js', { 'src/sum.js': 'new\n' }, []],
  ['test -f a || exit 1', { a: 'new\n' }, []],
  ['npm test', { 'src/more.test.js': 'new\n' }, []],
  ['npm test', { 'package.json': manifest(SCRIPTS, { dependencies: { a: '1' } }) }, []],
  ['make check', { 'tsconfig.json': '{}\n' }, []],
  ['npm test', { 'src/sum.test.js': 'old\nskip\n' }, ['edited-tests']],
  ['npm test', { 'tests/data.txt': null }, ['edited-tests']],
  ['go test ./...', { 'sum_test.go': 'new\n' }, ['edited-tests']],
  ['npm test', { 'package.json': manifest({ test: 'true' }) }, ['no-real-check', 'edited-checks']],
  ['npm test', { 'package.json': manifest(SCRIPTS, { jest: { roots: [] } }) }, ['edited-checks']],
  ['CI=1 timeout 60 npm test', { 'tools/run.js': 'new\n' }, ['edited-checks']],
  ['npm test', { 'tsconfig.json': '{}\n' }, ['edited-checks']],
  ['npm test', { 'jest.config.js': 'new\n' }, ['edited-checks']],
  ['make check', { 'ci/verify.py': 'new\n' }, ['edited-checks']],
  ['make check', { Makefile: 'check:\n\tls\n' }, ['edited-checks']],
  ['cd sub && ./go.sh', { 'sub/go.sh': 'new\n' }, ['edited-checks']],
])('under %s, marks %j as %j', async (check, edits, marks) => {
  expect((await measure(check, edits)).marks).toEqual(marks);
});
