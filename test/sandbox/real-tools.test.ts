import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CHROMIUM } from '../cockpit/chromium.js';
import { HostUnderTest, ofType, seat, textsOf } from '../host/host-under-test.js';
import { describeEachHarness } from '../support/harnesses.js';
import { ScriptedModel, shell } from '../support/scripted-model.js';
import { put, scratchFolder, Service } from './machine.js';

const packages = scratchFolder();
const WHEEL = 'greet-1.0-py3-none-any.whl';
const registry = new Service(({ url }, response) => response.end(readFileSync(join(packages, url))));
let model: ScriptedModel;

beforeAll(async () => {
  model = await ScriptedModel.start();
  put(packages, {
    'package/package.json': '{"name": "greet", "version": "1.0.0"}',
    'package/index.js': 'module.exports = "hello from npm";',
    'greet.py': 'print("hello from pip")',
    'greet-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n',
    'greet-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'greet-1.0.dist-info/RECORD': '',
  });
  const pack = `tar czf greet.tgz package; python3 -m zipfile -c ${WHEEL} greet.py greet-1.0.dist-info`;
  execFileSync('sh', ['-ec', pack], { cwd: packages });
});
afterAll(async () => {
  await model.stop();
  rmSync(packages, { recursive: true });
});

describeEachHarness('in the sandbox', (harness) => {
  let site: HostUnderTest, run;
  beforeAll(async () => {
    site = new HostUnderTest(model.url);
    const sandbox = { hosts: [registry.host], read: [dirname(CHROMIUM)] };
    run = await (await site.open([seat(harness, { sandbox })])).ready(harness);
  });
  afterAll(() => site.dispose());
  const outputOf = async (command) => textsOf(await run.turn(model.prompt(shell(command))), 'tool')[0];

  it('npm installs from a registry and runs the tests', async () => {
    const root = { name: 'app', dependencies: { greet: '1.0.0' } };
    const greet = { version: '1.0.0', resolved: `http://${registry.host}/greet.tgz` };
    put(site.workspace, {
      'package.json': JSON.stringify({ ...root, scripts: { test: 'node --test' } }),
      'package-lock.json': JSON.stringify({
        lockfileVersion: 3,
        packages: { '': root, 'node_modules/greet': greet },
      }),
      'greet.test.js': 'require("node:test")(require("greet"), () => {});',
      '.npmrc': `registry=http://${registry.host}\naudit=false\nupdate-notifier=false`,
    });
    expect(await outputOf('NO_PROXY= no_proxy= npm ci && npm test')).toMatch(/hello from npm[^]*pass 1/);
    expect(ofType(run.all, 'decision-requested').filter(({ tool }) => tool === 'network')).toHaveLength(1);
  });

  it('pip installs into a virtual environment', async () => {
    const install = `.venv/bin/pip install -q --no-index --disable-pip-version-check http://${registry.host}/${WHEEL}`;
    expect(await outputOf(`python3 -m venv .venv && ${install} && .venv/bin/python -m greet`)).toContain(
      'hello from pip',
    );
  });

  it("headless Chromium shows a page from the agent's own server", async () => {
    put(site.workspace, { 'index.html': '<script>document.write("drawn " + 6 * 7)</script>' });
    const serve =
      'python3 -m http.server 8000 >/dev/null 2>&1 & until curl -so /dev/null localhost:8000; do sleep 0.05; done';
    // Its own calls home would each raise an approval.
    const flags = '--headless --no-sandbox --no-proxy-server --dump-dom';
    expect(await outputOf(`${serve}; ${CHROMIUM} ${flags} http://localhost:8000 2>/dev/null`)).toContain(
      'drawn 42',
    );
  });
});
