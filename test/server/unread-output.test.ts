import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { createLogger } from '../../libs/settings/logging.js';
import { DecklogClient } from '../../libs/client/index.js';
import { until } from '../support/until.js';
import { MAIN } from '../terminal/command-line.js';
import { PseudoTerminal } from '../terminal/pseudo-terminal.js';

const TOKEN = 'a'.repeat(32);
const SERVE = ['serve', '--port', '0', '--no-host', '--no-worker'];
const [CTRL_S, CTRL_Q, CTRL_C] = ['\x13', '\x11', '\x03'];
const home = mkdtempSync(join(tmpdir(), 'decklog-'));
const workspace = mkdtempSync(join(home, 'workspace-'));
const env = { PATH: process.env.PATH, HOME: home, DECKLOG_ADMIN_TOKEN: TOKEN };
const children = [];
afterEach(() => Promise.all(children.splice(0).map((child) => child.kill('SIGKILL') && once(child, 'exit'))));
afterAll(() => rmSync(home, { recursive: true }));

function start(args, output, more = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], {
    cwd: workspace,
    env: { ...env, ...more },
    stdio: ['ignore', ...output],
  });
  children.push(child);
  return child;
}

const urlIn = (text) => /listening on (\S+)\r?\n/.exec(text)?.[1];

async function serve() {
  const server = start(SERVE, ['pipe', 'pipe']);
  return { server, url: urlIn(String((await once(server.stdout, 'data'))[0])) };
}

/** Each is a line in the server's log. */
async function askForNothing(url, times) {
  for (let time = 0; time < times; time += 1)
    expect((await fetch(`${url}/nothing`, { signal: AbortSignal.timeout(20_000) })).status).toBe(404);
}

it('serves on, and stops when told to, while nobody reads its standard error', async () => {
  const { server, url } = await serve();
  await askForNothing(url, 1500);
  server.kill('SIGTERM');
  expect(await once(server, 'exit')).toEqual([0, null]);
});

it('serves on in a terminal that Ctrl-S has stopped, and shows its log afterwards', async () => {
  const terminal = new PseudoTerminal(env, SERVE);
  try {
    const url = await until(() => urlIn(terminal.raw));
    terminal.type(CTRL_S);
    await askForNothing(url, 50);
    terminal.type(CTRL_Q);
    await until(() => terminal.raw.split('"status":404').length === 51);
  } finally {
    terminal.type(CTRL_Q, CTRL_C);
    await terminal.exitCode();
  }
});

it('runs a host and a worker whose output cannot be written', async () => {
  const { url } = await serve();
  const admin = new DecklogClient({ url, token: TOKEN });
  const { token } = await admin.createActor({ id: 'box', role: 'host' });
  const full = openSync('/dev/full', 'w');
  const hostEnv = { DECKLOG_URL: url, DECKLOG_TOKEN: token, DECKLOG_LOG_LEVEL: 'debug' };
  const host = start(['host', '--data', join(home, 'host')], [full, full], hostEnv);
  const worker = start(['worker', '--once'], [full, full], { DECKLOG_URL: url, DECKLOG_TOKEN: TOKEN });
  const ended = once(worker, 'exit');
  closeSync(full);
  await until(async () => (await admin.listHosts())[0]?.connected);
  // With no key, no seat is ready, and the attempt ends at once.
  await admin.submitTask({ title: 'A task', prompt: 'Do it.', seat: 'claude-code', workspace: 'main' });
  expect(await ended).toEqual([0, null]);
  host.kill('SIGTERM');
  await until(() => host.exitCode === 0);
});

it('holds a bounded part of what is not read, and says how many lines it dropped', async () => {
  const written = [];
  const output = new Writable({
    write: (line, _encoding, done) => done(void written.push(JSON.parse(line))),
  });
  const log = createLogger('info', output);
  output.cork();
  for (let line = 0; line < 10; line += 1) log.info('x'.repeat(2 ** 20));
  output.uncork();
  await until(() => written.length === 5);
  expect(written[4]).toMatchObject({ level: 'error', lines: 6 });
});
