import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { policyOn } from '../policy/seat-policy.js';
import { loadHostConfig } from './load-host-config.js';

const dataDir = mkdtempSync(join(tmpdir(), 'decklog-config-'));
const file = join(dataDir, 'decklog.yaml');
afterAll(() => rmSync(dataDir, { recursive: true }));

function load(yaml, sources = {}) {
  writeFileSync(file, yaml);
  return loadHostConfig({ dataDir, workspaces: [], cwd: '/srv/app', ...sources });
}

it('defaults to both harnesses on the current folder', async () => {
  const seat = { policy: { mode: 'ask' }, idleStopSeconds: 7200, users: null };
  expect(await load('')).toMatchObject({
    seats: [
      { harness: 'pi', ...seat },
      { harness: 'claude-code', ...seat },
    ],
    workspaces: [{ id: 'main', path: '/srv/app' }],
  });
});

it('reads a file with a BOM and CRLF, and lets a flag move a workspace', async () => {
  const yaml =
    '\uFEFFseats:\r\n  pi: {policy: auto}\r\nworkspaces:\r\n  a: ../a\r\n  b: ~/b\r\n  c: {path: /c, users: [owner]}\r\n';
  const { seats, workspaces } = await load(yaml, { workspaces: ['c=sub'] });
  expect(seats).toMatchObject([{ id: 'pi', policy: { mode: 'auto' } }]);
  expect(workspaces).toEqual([
    { id: 'a', path: join(dataDir, '../a'), users: null },
    { id: 'b', path: join(homedir(), 'b'), users: null },
    { id: 'c', path: '/srv/app/sub', users: ['owner'] },
  ]);
});

it.each([
  ['{}', 'sandbox', 'ask', 'sandboxed', 'ask auto-edit sandboxed'],
  ['{policy: {deny: [rm]}}', 'sandbox', 'ask', 'sandboxed', 'ask auto-edit sandboxed'],
  ['{policy: ask}', 'sandbox', 'ask', undefined, 'ask auto-edit'],
  ['{policy: {modes: [ask]}}', 'sandbox', 'ask', undefined, 'ask'],
  ['{policy: sandboxed}', 'sandbox', 'sandboxed', undefined, 'ask auto-edit sandboxed'],
  ['{}', 'mount-namespace', 'ask', undefined, 'ask auto-edit'],
  ['{policy: sandboxed}', 'other-user', 'ask', undefined, 'ask auto-edit'],
  ['{policy: {mode: sandboxed, modes: [sandboxed]}}', 'unisolated', 'ask', undefined, 'ask'],
])(
  'starts the seat %s with isolation %s in %s, or in a worktree %s',
  async (seat, isolation, ...expected) => {
    const { seats } = await load(`seats: {pi: ${seat}}`);
    const { mode, worktreeMode, modes } = policyOn(isolation, seats[0].policy);
    expect([mode, worktreeMode, modes.join(' ')]).toEqual(expected);
  },
);

it.each([
  ['seat: {}', 'seat is not a setting'],
  ['- a', 'the top level must be a mapping'],
  ['a: 1\na: 2', 'line 2'],
  ['workspaces: {a: {path: /a, grants: {lead: boss}}}', 'workspaces.a.grants.lead must be viewer'],
  ['workspaces: {a: {path: /a, grants: {lead: [send]}}}', 'includes observe'],
  ['workspaces: {a: {path: /a, grants: [lead]}}', 'workspaces.a.grants must map'],
  ['seats: {x: {}}', 'seats.x.harness must be one of'],
  ['seats: {pi: {env: [DECKLOG_TOKEN]}}', 'seats.pi.env'],
  ['seats: {pi: {policy: {mode: auto, modes: [ask]}}}', "seats.pi.policy.modes lacks the seat's own mode"],
  ['seats: {pi: {policy: {modes: [ask, yolo]}}}', 'seats.pi.policy.modes must be a list out of'],
  ['seats: {pi: {thinking: hard}}', 'seats.pi.thinking must be one of'],
  ['seats: {claude-code: {tools: [Bash, CronCreate]}}', 'seats.claude-code.tools has "CronCreate"'],
  ['seats: {pi: {mcpServers: {a: {}}}}', 'seats.pi.mcpServers.a.command'],
  ['seats: {pi: {mcpServers: {a: {command: a, env: {N: 1}}}}}', 'a number needs quotes'],
  ['seats: {pi: {mcpServers: {a: {command: a, env: {N: "${GONE}"}}}}}', 'uses GONE'],
  ['seats: {pi: {subagents: [.]}}', 'subagents is not read by pi'],
  ['seats: {pi: {commands: [/nowhere]}}', 'which is no folder'],
  ['seats: {pi: {modelsFile: decklog.yaml}}', 'line 1 of'],
  ['seats: {claude-code: {modelsFile: a.json}}', 'modelsFile is not read by Claude Code'],
  [
    `{seats: {pi: {commands: [${process.cwd()}/docs]}}, workspaces: {a: ${process.cwd()}}}`,
    'inside a workspace',
  ],
  ['seats: {pi: {skills: [/nowhere]}}', 'holds no SKILL.md'],
  [
    `{seats: {pi: {skills: [${process.cwd()}/test/seats/haiku]}}, workspaces: {a: ${process.cwd()}}}`,
    'inside a workspace',
  ],
  ['sandbox: false', 'sandbox must be one of on, off'],
  ['seats: {pi: {sandbox: off}}', 'seats.pi.sandbox cannot be off'],
  ['seats: {pi: {sandbox: {network: ["https://a.example"]}}}', 'seats.pi.sandbox.network must be open, or'],
  ['seats: {pi: {sandbox: {memoryMb: 2G}}}', 'seats.pi.sandbox.memoryMb must be a whole number'],
  ['workspaces: {a: {path: /a, sandbox: {read: [/nowhere]}}}', '/nowhere, which does not exist'],
  ['seats: {pi: {users: }}', 'seats.pi.users'],
  ['seats: {pi: {idleStopSeconds: soon}}', 'seats.pi.idleStopSeconds'],
  ['seats: {pi: {policy: {deny: ["a; b"]}}}', 'seats.pi.policy.deny'],
  ['workspaces: {a: 1}', 'workspaces.a.path'],
  ['workspaces: {a: {path: /a, url: "file:///a"}}', 'either a path or a url'],
  ['workspaces: {a: "https://me:hunter2@a.example/a"}', 'has a URL as its path'],
  ['workspaces: {a: {url: "--upload-pack=x"}}', 'workspaces.a.url must be'],
  ['workspaces: {a: {url: "ext::sh"}}', 'workspaces.a.url must be'],
  ['workspaces: {a: {url: "ssh://-oProxyCommand=x/a"}}', 'workspaces.a.url must be'],
  ['workspaces: {a: {url: "https://hunter2@a.example/a"}}', 'has a login that cannot be used'],
  ['workspaces: {a: {url: "https://me:hunter2/x@a.example/a"}}', 'has a login that cannot be used'],
  ['workspaces: {a: {url: "ssh://me:hunter2@a.example/a"}}', 'has a login that cannot be used'],
  ['workspaces: {a: {path: /a, base: --force}}', 'workspaces.a.base'],
  ['workspaces: {a: {path: /a, landers: }}', 'workspaces.a.landers'],
  ['workspaces: {a: {path: /a, forge: {kind: gitea, tokenEnv: TOKEN}}}', 'starts with DECKLOG_'],
  ['workspaces: {a: {path: /a, forge: {kind: gitea, tokenEnv: DECKLOG_T}}}', 'forge.repository'],
])('refuses %j', async (yaml, problem) => {
  const error = await load(yaml).catch((thrown) => thrown);
  expect(error.message).toContain(file);
  expect(error.message).toContain(problem);
  expect(error.message).not.toContain('hunter2');
  expect(error.suggestion).toBeTruthy();
});

it('takes the login out of a URL, and finds the forge by it', async () => {
  const url = 'https://me:p%40ss@git.example/team/app.git';
  const { workspaces, worktrees } = await load(
    `workspaces: {a: {url: "${url}", checks: [make], forge: {kind: gitea, tokenEnv: DECKLOG_T}}}`,
  );
  expect(workspaces[0]).toMatchObject({
    path: join(worktrees, 'clones/a'),
    remote: { url: 'https://git.example/team/app.git', login: { user: 'me', password: 'p@ss' } },
    checks: [{ command: 'make', timeoutSeconds: 1800 }],
    forge: { repository: 'https://git.example/team/app' },
  });
});

it('takes a URL from a flag, unless it has a login', async () => {
  const { workspaces } = await load('workspaces: {a: {base: dev}}', {
    workspaces: ['a=git@git.example:team/app'],
  });
  expect(workspaces).toMatchObject([{ base: 'dev', remote: { url: 'git@git.example:team/app' } }]);
  await expect(load('', { workspaces: ['a=https://me:pw@git.example/a'] })).rejects.toThrow(
    /^--workspace has a login, [\w ]+$/,
  );
});

it('refuses a missing file and a malformed flag', async () => {
  await expect(load('', { file: 'missing.yaml' })).rejects.toThrow('/srv/app/missing.yaml');
  await expect(load('', { workspaces: ['app'] })).rejects.toThrow('NAME=DIR');
});

it('refuses data inside a workspace, except among the settings of a home folder', async () => {
  await expect(load('', { dataDir: 'data' })).rejects.toThrow('inside the workspace');
  const { workspaces } = await load('', { cwd: homedir(), dataDir: '.decklog-test-absent/data' });
  expect(workspaces[0].path).toBe(homedir());
});
