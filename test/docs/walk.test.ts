import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { scrubbedEnv } from '../support/harnesses.js';
import { say, ScriptedModel, shell } from '../support/scripted-model.js';
import { until } from '../support/until.js';

const page = readFileSync('docs/getting-started.md', 'utf8');
// The first block installs Decklog, which `npm run test:package` covers. Here the build stands in for it.
const [, firstTerminal, ...secondTerminal] = [...page.matchAll(/```sh\n([^]*?)```/g)].map(([, code]) => code);

it('the commands of "Getting started" end with the change merged, and ask nothing', async () => {
  const home = mkdtempSync(join(tmpdir(), 'decklog-walk-'));
  const bin = join(home, 'bin');
  mkdirSync(bin);
  const command = `#!/bin/sh\nexec '${process.execPath}' '${resolve('dist/apps/cli/main.js')}' "$@"\n`;
  writeFileSync(join(bin, 'decklog'), command, { mode: 0o755 });
  writeFileSync(join(home, '.gitconfig'), '[user]\nname = Reader\nemail = reader@example.com\n');

  const model = await ScriptedModel.start();
  model.on(
    'Make greet.js greet the name',
    shell(`echo 'console.log("Hello, " + process.argv[2]);' > greet.js`),
    say('It now greets by name.'),
  );
  const scrubbed = scrubbedEnv(model.url, home);
  const env = { ...scrubbed, PATH: `${bin}:${scrubbed.PATH}`, ANTHROPIC_API_KEY: '', DECKLOG_PORT: '0' };

  // A group of its own, so that the signal reaches the server as a terminal's Ctrl-C would.
  const server = spawn('bash', ['-ec', firstTerminal], { cwd: home, env, detached: true });
  const closed = once(server, 'close');
  let printed = '';
  for (const stream of [server.stdout, server.stderr]) stream.on('data', (text) => (printed += text));
  try {
    await until(() => printed.includes('/sign-in?code=') || server.exitCode !== null);
    expect(printed).toContain('/sign-in?code=');
    const script = secondTerminal.join('');
    const { stdout } = await promisify(execFile)('bash', ['-ec', script], {
      cwd: home,
      env,
      timeout: 100_000,
    });

    expect(stdout).toMatch(/It now greets by name[^]*^Landed on main as [^]*^Hello, Ada$/m);
    expect(readFileSync(join(home, 'hello/greet.js'), 'utf8')).toContain('process.argv[2]');
    const git = await promisify(execFile)('sh', ['-c', 'git status --short; git log --format=%s'], {
      cwd: join(home, 'hello'),
      env,
    });
    expect(git.stdout).toBe('Greet by name\nSay hello\n');
    expect(readdirSync(join(home, '.local/share/decklog-worktrees'))).toEqual([]);
  } finally {
    if (server.exitCode === null) process.kill(-server.pid, 'SIGINT');
    await closed;
    await model.stop();
    rmSync(home, { recursive: true, force: true });
  }
});
