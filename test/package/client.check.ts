import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { exerciseExamples } from '../examples/exercise-examples.js';
import { exampleIn } from '../support/quoted.js';
import { say, shell } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { payload } from '../tasks/task-stage.js';
import { environmentOf } from '../terminal/command-line.js';
import { Repository } from '../worktrees/repository.js';
import { run } from './install.js';

const TSC = [resolve('node_modules/.bin/tsc'), '--noEmit', '--strict', '--target', 'es2023'];
const stage = new Stage();
const project = mkdtempSync(join(tmpdir(), 'decklog-client-'));
const write = (file: string, text: string) =>
  writeFileSync(join(project, file), text.replaceAll('decklog/client', 'decklog-client'));

beforeAll(async () => {
  await run('.', [process.execPath, 'scripts/pack-client.mjs']);
  const tarball = await run(project, ['npm', 'pack', '--silent', resolve('dist/client')]);
  write('package.json', JSON.stringify({ private: true, type: 'module' }));
  await run(project, ['npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', tarball.trim()]);
});
afterAll(() => rmSync(project, { recursive: true }));

it('takes under 2 MB of a disk with its dependencies, and has no native code or harness', async () => {
  const kibibytes = parseInt(await run(project, ['du', '-sk', 'node_modules']));
  expect(kibibytes * 1024).toBeLessThan(2_000_000);
  const { packages } = JSON.parse(readFileSync(join(project, 'package-lock.json'), 'utf8'));
  expect(Object.keys(packages).map((path) => path.replace('node_modules/', ''))).toEqual([
    '',
    'decklog-client',
    'isomorphic-ws',
    'ws',
  ]);
  const files = readdirSync(join(project, 'node_modules'), { recursive: true, encoding: 'utf8' });
  expect(files.filter((file) => /\.(node|wasm|gyp)$/.test(file))).toEqual([]);
});

it('exports what decklog/client does', async () => {
  const exportsOf = (cwd: string, name: string) =>
    run(cwd, [process.execPath, '--eval', `import('${name}').then((all) => console.log(Object.keys(all)))`]);
  expect(await exportsOf(project, 'decklog-client')).toBe(await exportsOf('.', 'decklog/client'));
});

it('has its types, with no package of types beside it', async () => {
  write('browser-program.ts', readFileSync('test/package/browser-program.ts', 'utf8'));
  for (const module of ['preserve', 'nodenext'])
    await run(project, [...TSC, '--module', module, '--lib', 'es2023,dom', 'browser-program.ts']);
});

it('runs the examples', async () => {
  for (const file of readdirSync('examples').filter((name) => name.endsWith('.js')))
    write(file, readFileSync(join('examples', file), 'utf8'));
  await exerciseExamples(stage, project);
});

it("runs the guide's task", async () => {
  new Repository(stage.server.workspace, { 'README.md': 'Hello' });
  write('task.js', exampleIn('client', 'Tasks', 'js'));
  const prompt = stage.model.prompt(shell('touch NOTES.md'), say(payload({ summary: 'Written.' })));
  const printed = await run(
    project,
    [process.execPath, 'task.js', prompt],
    environmentOf(stage, stage.admin),
  );
  expect(printed).toMatch(/^completed .*Written\./);
});
