import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { ServerProcess } from '../support/server-process.js';
import { validatedClient } from '../support/validated-client.js';

const MAX_IDLE_BYTES = 200_000_000;

let scratch: string;
let server: ServerProcess;

beforeAll(async () => {
  scratch = mkdtempSync(join(tmpdir(), 'decklog-'));
  server = await ServerProcess.start({
    env: { DECKLOG_ADMIN_TOKEN: '' },
    config: 'seats:\n  pi: {}\n  absent:\n    harness: claude-code\n    executable: /nowhere/claude\n',
  });
});
afterAll(async () => {
  await server.dispose();
  rmSync(scratch, { recursive: true });
});

function decklog(
  args: string[],
  env: Record<string, string> = {},
): Promise<{ code: unknown; stdout: string; stderr: string }> {
  const options = {
    cwd: server.workspace,
    env: { PATH: process.env.PATH, HOME: scratch, ...env },
    timeout: 60_000,
  };
  return new Promise((done) =>
    execFile(
      process.execPath,
      [resolve('dist/apps/cli/main.js'), ...args],
      options,
      (error, stdout, stderr) => done({ code: error?.code ?? 0, stdout, stderr }),
    ),
  );
}

const admin = () =>
  validatedClient({ url: server.url, token: readFileSync(join(server.data, 'admin-token'), 'utf8').trim() });

describe('a server that starts', () => {
  it('prints its address, then a sign-in link, and saves a private admin token', async () => {
    expect(server.stdout).toMatch(
      /^Decklog listening on http:\/\/127\.0\.0\.1:\d+\nSign in .*\/sign-in\?code=/,
    );
    expect(statSync(join(server.data, 'admin-token')).mode & 0o777).toBe(0o600);
    expect(await admin().me()).toEqual({ id: 'admin', role: 'admin' });
  });

  (process.platform === 'linux' ? it : it.skip)('stays under 200 MB while idle', () => {
    const resident = /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, 'utf8'))?.[1];
    expect(Number(resident) * 1024).toBeLessThan(MAX_IDLE_BYTES);
  });

  it.each([
    ['a missing key', 'pi', /ANTHROPIC_API_KEY|Node/],
    ['a missing harness', 'absent', /executable/],
  ])('names %s and its remedy, at start and when a conversation needs it', async (_problem, seat, cause) => {
    const { problem, remedy } = (await admin().listSeats()).find(({ id }) => id === seat)!;
    expect(`${problem} ${remedy}`).toMatch(cause);
    expect(server.stdout).toContain(`${problem} ${remedy}`);
    await expect(admin().createConversation({ seat, workspace: 'main' })).rejects.toMatchObject({
      code: 'refused',
      suggestion: remedy,
    });
  });
});

describe('a server that cannot start', () => {
  async function expectOneMessage(
    args: string[],
    env: Record<string, string>,
    cause: string | RegExp,
    remedy: string | RegExp,
  ) {
    const { code, stdout, stderr } = await decklog(['serve', '--port', '0', ...args], env);
    expect(code).toBeGreaterThan(0);
    expect(stdout).toBe('');
    expect(stderr.trimEnd().split('\n')).toEqual([
      expect.stringMatching(cause),
      expect.stringMatching(remedy),
    ]);
  }

  it('names a bad flag', () =>
    expectOneMessage(['--port', 'eighty'], {}, '--port must be a whole number', 'Correct it'));

  it('names a bad variable', () =>
    expectOneMessage(
      [],
      { DECKLOG_PUBLIC_URL: 'decklog.example' },
      'DECKLOG_PUBLIC_URL must be a URL',
      'Correct it',
    ));

  it('names a bad key in decklog.yaml', async () => {
    writeFileSync(join(scratch, 'bad.yaml'), 'seats:\n  pi:\n    polcy: auto\n');
    await expectOneMessage(['--config', join(scratch, 'bad.yaml')], {}, /bad\.yaml.*polcy/, 'policy');
  });

  it('names a port that is in use', () =>
    expectOneMessage(['--port', new URL(server.url).port], {}, 'is already in use', '--port'));

  it('names a data folder that is in use', () =>
    expectOneMessage(['--data', server.data], {}, 'in use by another Decklog', '--data'));

  it('names an EventStoreDB that does not answer', async () => {
    const slammer = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
    await once(slammer, 'listening');
    const address = `127.0.0.1:${(slammer.address() as AddressInfo).port}`;
    await expectOneMessage(
      ['--data', join(scratch, 'unused')],
      { DECKLOG_EVENTSTORE_URL: `esdb://${address}?tls=false` },
      address,
      'DECKLOG_EVENTSTORE_URL',
    ).finally(() => slammer.close());
  });
});

describe('decklog rebuild', () => {
  it('waits for the server to be stopped, and then builds the same read models', async () => {
    await admin().createActor({ id: 'kept', role: 'guest' });
    expect((await decklog(['rebuild', '--data', server.data])).stderr).toContain('in use');

    expect(await server.stop()).toEqual({ code: 0, signal: null });
    for (const line of server.stderr.trim().split('\n')) expect(JSON.parse(line)).toHaveProperty('level');
    writeFileSync(join(server.data, 'store', 'read-models.db'), 'not a database');
    expect(await decklog(['rebuild', '--json', '--data', server.data])).toMatchObject({
      code: 0,
      stdout: `${JSON.stringify({ data: server.data })}\n`,
    });

    await server.restart();
    expect(await admin().listActors()).toContainEqual({ id: 'kept', role: 'guest' });
  });
});
