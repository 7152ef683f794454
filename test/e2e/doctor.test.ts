import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { machineAllows } from '../support/containments.js';
import { canRunPi, DUMMY_KEY, scrubbedEnv } from '../support/harnesses.js';
import { Stage } from '../support/stage.js';
import { decklog } from '../terminal/command-line.js';

const home = mkdtempSync(join(tmpdir(), 'decklog-'));
const workspace = join(home, 'workspace');
mkdirSync(workspace);
afterAll(() => rmSync(home, { recursive: true }));

function doctor(config, flags = [], env = {}) {
  const file = join(home, 'decklog.yaml');
  writeFileSync(file, config);
  return spawnSync(
    process.execPath,
    [resolve('dist/apps/cli/main.js'), 'doctor', '--config', file, ...flags],
    {
      cwd: workspace,
      env: { ...scrubbedEnv('', home), ...env },
      encoding: 'utf8',
    },
  );
}

describe('decklog doctor', () => {
  (canRunPi() && machineAllows['pid-namespace'] ? it : it.skip)(
    'reports a healthy host, and exits with 0',
    () => {
      const { stdout, status } = doctor('');
      expect(stdout.match(/^\S+ +[^:]+/gm)).toEqual(
        ['seat pi', 'seat claude-code', 'workspace main', 'containment', 'isolation'].map(
          (subject) => `ok       ${subject}`,
        ),
      );
      expect(stdout).toMatch(/containment: (cgroup|pid-namespace): a stop can be proved/);
      expect(stdout).not.toContain(DUMMY_KEY);
      expect(status).toBe(0);
    },
  );

  it('gives each problem its remedy, and exits with 1', () => {
    const config = JSON.stringify({
      containment: 'none',
      seats: { 'claude-code': {}, gone: { harness: 'claude-code', executable: 'gone' } },
      workspaces: { lost: 'lost' },
    });
    const { stdout, status } = doctor(config, [], { ANTHROPIC_API_KEY: '' });
    expect(stdout).toMatch(
      /PROBLEM {2}seat claude-code: ANTHROPIC_API_KEY is not set.\n +Set ANTHROPIC_API_KEY/,
    );
    expect(stdout).toMatch(/PROBLEM {2}seat gone: .*\n +.*"executable"/);
    expect(stdout).toMatch(/PROBLEM {2}workspace lost: .*\n +Create the folder/);
    expect(stdout).toMatch(/PROBLEM {2}containment: none: a stop cannot be proved\n +Remove containment/);
    expect(status).toBe(1);
  });

  it('prints JSON on request', () => {
    const { stdout, status } = doctor('containment: none', ['--json']);
    expect(JSON.parse(stdout)).toContainEqual({
      subject: 'containment',
      ok: false,
      detail: expect.any(String),
      remedy: expect.any(String),
    });
    expect(status).toBe(1);
  });

  it('names a bad setting, and exits with 2', () => {
    const { stderr, status } = doctor('containment: jail');
    expect([stderr, status]).toEqual([expect.stringContaining('containment must be one of'), 2]);
  });
});

describe('decklog doctor beside a running server', () => {
  const stage = new Stage({ config: 'seats: { claude-code: {} }' });

  it('reports on that server, and on this shell only when asked to or when none answers', async () => {
    const { home, data, adminToken, url } = stage.server;
    const env = { PATH: process.env.PATH, HOME: home, DECKLOG_ADMIN_TOKEN: adminToken };
    const run = (...flags) => decklog(env, ['doctor', '--data', data, ...flags]);
    const [running, local] = await Promise.all([run(), run('--local')]);
    expect(running.stdout).toContain(`ok       server: running at ${url}`);
    expect(running.stdout).toMatch(/ok +seat claude-code[^]*ok +workspace main[^]*containment[^]*isolation/);
    expect(local.stdout).toContain('ANTHROPIC_API_KEY is not set');
    await stage.server.stop();
    expect(await run()).toEqual(local);
  });
});
