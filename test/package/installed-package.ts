import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Browsers } from '../cockpit/visitor.js';
import { exerciseExamples } from '../examples/exercise-examples.js';
import { describeEachHarness } from '../support/harnesses.js';
import { say, shell } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { environmentOf } from '../terminal/command-line.js';
import { run, type Install } from './install.js';

const INSTALL_TIMEOUT_MS = 900_000;
const TSC = [resolve('node_modules/.bin/tsc'), '--noEmit', '--strict', '--target', 'es2023'];

/** What must hold of Decklog in a project outside the checkout, however it got there. */
export function checkInstalledPackage(install: Install): void {
  const scratch = mkdtempSync(join(tmpdir(), 'decklog-package-'));
  const project = join(scratch, 'project');
  const installed = join(project, 'node_modules/decklog');
  const decklog = join(project, 'node_modules/.bin/decklog');

  beforeAll(async () => {
    mkdirSync(project);
    await install(project, scratch);
    cpSync(join(installed, 'examples'), join(project, 'examples'), { recursive: true });
    cpSync('test/package/browser-program.ts', join(project, 'browser-program.ts'));
  }, INSTALL_TIMEOUT_MS);
  afterAll(() => rmSync(scratch, { recursive: true }), INSTALL_TIMEOUT_MS);

  it('has the command, its licences, and no sources', async () => {
    const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
    expect(await run(project, [decklog, '--version'])).toBe(`${version}\n`);
    const files = readdirSync(installed, { recursive: true, encoding: 'utf8' });
    const licences = ['LICENSE', 'NOTICE.md', 'dist/apps/cli/licenses.md', 'dist/apps/cockpit/licenses.md'];
    expect(files).toEqual(expect.arrayContaining(licences));
    expect(files.filter((file) => /^(apps|libs|test)\b/.test(file))).toEqual([]);
  });

  it('has every package that the command leaves out of its bundle', async () => {
    const bundle = join(installed, 'dist/apps/cli');
    const imports = readdirSync(bundle, { recursive: true, encoding: 'utf8' })
      .filter((file) => file.endsWith('.js'))
      .flatMap(
        (file) =>
          readFileSync(join(bundle, file), 'utf8').match(
            /(?<=^(?:\w+ \S+ = )?)require\("[^."][^"]*"\);$/gm,
          ) ?? [],
      );
    expect(imports).toContain('require("@eventstore/db-client");');
    await run(installed, [
      process.execPath,
      '--input-type=commonjs',
      '--eval',
      [...new Set(imports)].join(''),
    ]);
  });

  it('has types for Node, and for a browser that has none of Node', async () => {
    const examples = readdirSync(join(project, 'examples')).map((file) => join('examples', file));
    const nodeTypes = ['--types', 'node', '--typeRoots', resolve('node_modules/@types'), '--skipLibCheck'];
    await run(project, [...TSC, '--module', 'nodenext', '--allowJs', '--checkJs', ...nodeTypes, ...examples]);
    await run(project, [...TSC, '--module', 'preserve', '--lib', 'es2023,dom', 'browser-program.ts']);
  });

  describe('decklog serve', () => {
    const fetchedNode = resolve('.tools/bin/node');
    const env = existsSync(fetchedNode) ? { DECKLOG_PI_NODE: fetchedNode } : {};
    const stage = new Stage({ main: decklog, env });
    const browsers = new Browsers();

    describeEachHarness('the main job', (seat) => {
      it('runs from the cockpit, and a page reads it through decklog/client', async () => {
        const owner = await stage.person();
        const { conversation } = await owner.createConversation({ seat, workspace: 'main' });
        const visitor = await browsers.signIn(owner, `/conversations/${conversation}`);
        await visitor.press('Take control');
        await visitor.send(stage.model.prompt(shell(`echo hello > ${seat}.txt`), say('It is written.')));
        await visitor.press('Allow once');
        await visitor.sees('It is written.');
        expect(readFileSync(join(stage.server.workspace, `${seat}.txt`), 'utf8')).toBe('hello\n');

        // Any page of the server's origin has the cookie, and this one has no content security policy.
        await visitor.page.goto(`${stage.server.url}/healthz`);
        const program = await bundleForBrowser(project);
        expect(
          await visitor.page.evaluate(`${program}; program.readLastMessage('${conversation}')`),
        ).toMatchObject({
          role: 'assistant',
          blocks: [{ text: 'It is written.' }],
        });

        const stop = [decklog, 'stop', conversation, '--force', '--yes', '--json'];
        const {
          stop: { state },
        } = JSON.parse(await run(project, stop, environmentOf(stage, owner)));
        expect(state).toBe('stopped');
      });
    });

    it('serves the API pages, and searches in its worker thread', async () => {
      const script = await fetch(`${stage.server.url}/api/docs/swagger-ui-bundle.js`);
      expect([script.status, (await script.text()).includes('SwaggerUIBundle')]).toEqual([200, true]);
      const reporter = stage.admin.report({ capability: 'build', title: 'Build' });
      reporter.log('A needle.');
      await reporter.complete();
      const hit = await until(async () => (await stage.admin.search('needle')).items[0]);
      expect(JSON.stringify(hit)).toContain(reporter.id);
    });

    it('runs the examples on decklog/client', () => exerciseExamples(stage, join(project, 'examples')));
  });
}

function bundleForBrowser(project: string): Promise<string> {
  const options = ['--platform', 'browser', '--format', 'iife', '--name', 'program'];
  return run(project, [resolve('node_modules/.bin/rolldown'), 'browser-program.ts', ...options]);
}
