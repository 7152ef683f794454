import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { DUMMY_KEY } from '../support/harnesses.js';
import { ServerProcess } from '../support/server-process.js';
import { validatedClient } from '../support/validated-client.js';

/** Runs a command where these programs fail, as they do where user namespaces are withheld. */
function breaking(...programs: string[]): string[] {
  const covers = programs.map(
    (name) => `mount --bind /bin/false "$(readlink -f "$(PATH=/usr/bin:$PATH command -v ${name})")"`,
  );
  const ownNamespace = process.getuid() === 0 ? ['--mount'] : ['--mount', '--map-root-user'];
  return ['unshare', ...ownNamespace, 'sh', '-ec', `${covers.join('; ')}; exec "$@"`, 'sh'];
}

let server: ServerProcess;
afterEach(() => server.dispose());

async function start(launcher: string[], config = '') {
  const env = { ANTHROPIC_API_KEY: DUMMY_KEY, ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' };
  server = await ServerProcess.start({
    launcher: () => launcher,
    env,
    config: `seats: {claude-code: {}}\n${config}`,
  });
  const admin = validatedClient({ url: server.url, token: server.adminToken });
  return { admin, seat: (await admin.listSeats())[0] };
}

it("goes on with ask where Decklog's data can be hidden, and doctor gives the remedy", async () => {
  const { seat } = await start(breaking('bwrap'));
  expect(seat).toMatchObject({ ready: true, isolation: 'mount-namespace', policy: 'ask' });
  expect(seat.policyModes).not.toContain('sandboxed');
  const [command, ...args] = [
    ...breaking('bwrap'),
    process.execPath,
    resolve('dist/apps/cli/main.js'),
    'doctor',
    '--local',
  ];
  const env = { PATH: process.env.PATH, HOME: server.home };
  const { stdout } = spawnSync(command, args, { cwd: server.workspace, env, encoding: 'utf8' });
  expect(stdout).toMatch(/isolation: mount-namespace: there is no sandbox.*\n.*user namespaces/);
});

it('starts no agent where it cannot, and gives the remedy', async () => {
  const { admin, seat } = await start(breaking('bwrap', 'unshare'));
  expect(seat).toMatchObject({
    ready: false,
    remedy: expect.stringMatching(/user namespaces.*sandbox: off/),
  });
  await expect(admin.createConversation({ seat: seat.id, workspace: 'main' })).rejects.toThrow('no sandbox');
});

it('starts agents there once the operator has turned the sandbox off', async () => {
  const { seat } = await start(breaking('bwrap', 'unshare'), 'sandbox: off');
  expect(seat).toMatchObject({ ready: true, isolation: 'unisolated' });
});
