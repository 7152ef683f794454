// Builds the image and does the main job in the box. It needs `docker compose` and an engine. Each test goes on from the last.
import { DecklogClient, type Session } from '../../libs/client/index.js';
import { destinationIn, MASK } from '../../libs/contracts/intents.js';
import { Browsers } from '../cockpit/visitor.js';
import { finishTurn, provedStopped } from '../e2e/scenes.js';
import { freePort } from '../support/free-port.js';
import { DUMMY_KEY } from '../support/harnesses.js';
import { say, ScriptedModel, shell } from '../support/scripted-model.js';
import { said } from '../support/stage.js';
import { until } from '../support/until.js';
import { decklog } from '../terminal/command-line.js';
import { Box } from './box.js';

const BUILD_MS = 25 * 60_000;
const SEATS = ['claude-code', 'pi'];
jest.setTimeout(10 * 60_000);

const browsers = new Browsers();
const sessions: Record<string, Session> = {};
let box: Box, model: ScriptedModel, admin: DecklogClient, url: string;

async function up(...flags: string[]): Promise<void> {
  await box.compose('up', '--wait', ...flags).catch(async (error) => {
    throw new Error(`${error.message}\n${await box.compose('logs', '--tail', '40')}`);
  });
}

async function expectHostJoined(): Promise<void> {
  expect(await admin.listHosts()).toMatchObject([{ name: 'box', connected: true }]);
}

async function expectMemory(seat: string): Promise<void> {
  const prompt = model.prompt();
  await finishTurn(sessions[seat], prompt);
  expect(JSON.stringify(model.requestsFor(prompt)[0].body.messages)).toContain(`${seat} has run it`);
}

beforeAll(async () => {
  const port = await freePort();
  [box, model, url] = [new Box(port), await ScriptedModel.start(), `http://127.0.0.1:${port}`];
  await up();
  admin = new DecklogClient({ url, token: await box.exec('server', 'cat', '/data/admin-token') });
}, BUILD_MS);

afterAll(async () => {
  admin?.close();
  await model.stop();
  await box.compose('down', '--volumes', '--rmi', 'local');
});

it('is up only once the host has joined', expectHostJoined);

it('has the sandbox, with no capability and with its system calls filtered', async () => {
  expect((await admin.listSeats()).map(({ isolation }) => isolation)).toEqual(['sandbox', 'sandbox']);
  const status = await box.exec('host', 'cat', '/proc/1/status');
  expect(status).toMatch(/^CapBnd:\s+0+$[^]*^NoNewPrivs:\s+1$[^]*^Seccomp:\s+2$/m);
});

it('gives agents their tools, and no way to the log', async () => {
  const tools = `cd "$(mktemp -d)" && echo 'int main() { return 0; }' > a.cc && make -s a && ./a && git lfs version &&
    rg -q main a.cc && fd -q a.cc && ssh -V && python3 -m venv venv && ps && less -V && jq -n 1 && echo works`;
  expect(await box.exec('host', 'sh', '-c', tools)).toMatch(/works$/);

  const log = await box.exec('server', 'getent', 'ahostsv4', 'eventstore');
  const askLog = [
    'curl',
    '-fsS',
    '--noproxy',
    '*',
    '-m',
    '3',
    `http://${log.split(' ')[0]}:2113/health/live`,
  ];
  await box.exec('server', ...askLog);
  await expect(box.exec('host', ...askLog)).rejects.toThrow(/curl: \((7|28)\)/);
});

it('signs in by the link, starts an agent on each seat, and runs a command once it is approved', async () => {
  await box.connectModel(model.url);
  const visitor = await browsers.open(await box.exec('server', 'decklog', 'login', '--browser'));
  await visitor.sees('Welcome to Decklog');

  for (const seat of SEATS) {
    await visitor.press('New conversation');
    await visitor.page.getByRole('radio', { name: new RegExp(`^${seat}`) }).check();
    await visitor.press('Start');
    await visitor.sees('Nothing has been said yet');
    const watcher = (sessions[seat] = await admin.attach(visitor.page.url().split('/').at(-1)));

    await visitor.send(model.prompt(shell(`id -u >> ${seat}.txt`), say(`${seat} has run it`)));
    await watcher.until(({ approvals }) => approvals[0]);
    expect(await box.exec('host', 'ls', '/workspace')).not.toContain(`${seat}.txt`);
    await visitor.press('Allow once');
    await watcher.until(
      ({ queue }) => queue.length === 0 && said(watcher, 'assistant').includes(`${seat} has run it`),
    );
    expect(await box.exec('host', 'cat', `/workspace/${seat}.txt`)).toBe('1000');
    await watcher.takeOver();
  }
});

it('calls the host unhealthy while it has no server, and keeps its agents', async () => {
  await box.compose('stop', 'server');
  const health = ['inspect', '-f', '{{.State.Health.Status}}', await box.compose('ps', '-q', 'host')];
  // Podman counts no failure before the start period is over, even after a success.
  await until(async () => (await box.docker(...health)) === 'unhealthy', 'an unhealthy host', 180_000);
  // On Podman 4.3, Compose 5 would replace every container that is running.
  await up('--no-build', '--no-recreate');
  await expectHostJoined();
  for (const seat of SEATS) {
    await sessions[seat].until(({ status }) => status === 'live');
    expect(sessions[seat].state.binding.state).toBe('active');
  }
});

it('proves the agents stopped when every container is replaced, and resumes them with their memory', async () => {
  const server = await box.compose('ps', '-q', 'server');
  const image = await box.docker('inspect', '-f', '{{.Image}}', server);
  await box.compose('stop');
  // Without the read models, all that follows can only come from EventStoreDB.
  await box.docker('run', '--rm', '--volumes-from', server, image, 'sh', '-c', 'rm /data/store/read-models*');
  await box.compose('down');
  await up('--no-build');
  await expectHostJoined();
  await box.connectModel(model.url);
  for (const seat of SEATS) {
    await provedStopped(sessions[seat]);
    await expectMemory(seat);
  }
});

it('exports an audit that verifies outside the box, and against the live log', async () => {
  const audit = (...args: string[]) => box.exec('server', 'decklog', 'audit', ...args);
  const approved = JSON.parse(await audit('log', '--action', 'approved', '--json'));
  expect(approved).toMatchObject(
    SEATS.toReversed().map((seat) => ({
      detail: expect.stringContaining(`${seat}.txt`),
      outcome: 'completed',
    })),
  );

  const [exported, key] = [await audit('export', sessions.pi.conversation), await audit('key')];
  const verify = (text: string) => decklog({}, ['audit', 'verify', '-', '--key', key], text);
  expect(await verify(exported)).toMatchObject({ code: 0 });
  expect(await verify(exported.replace('id -u', 'id -g'))).toMatchObject({ code: 1 });
  await audit('verify');
});

it('does a job in a worktree with no approval, and hides the token, the key and the other agent', async () => {
  const start = `cd /workspace && echo '{"scripts":{"test":"make -s a && ./a && echo green"}}' > package.json &&
    git init -q && git add . && git -c user.name=Owner -c user.email=owner@example.com commit -qm Start`;
  await box.exec('host', 'sh', '-c', start);
  await until(async () => (await admin.listWorkspaces())[0].git === 'committed');
  const token = await box.exec('host', 'cat', '/data/host-token');
  // Outside a sandbox, the agents' account finds all of it.
  const look = `cat /data/host-token /proc/*/environ; grep -rhs '^Notes of' /data /data-worktrees /workspace /tmp; true`;

  const agents: Record<string, Session> = {};
  for (const seat of SEATS) {
    const { conversation } = await admin.createConversation({
      seat,
      workspace: 'main',
      isolation: 'worktree',
    });
    const session = (agents[seat] = await admin.attach(conversation));
    await session.takeOver();
    const job = model.prompt(
      shell(`echo 'int main() { return 0; }' > a.cc && npm test && python3 -m venv "$TMPDIR/venv"`),
      shell(
        'git add a.cc && git -c user.name=Agent -c user.email=agent@example.com commit -qm Add && git log --format=%s',
      ),
      shell(`printf 'Notes of %s\\n' ${seat} | tee notes ~/notes "$TMPDIR/notes"`),
    );
    await finishTurn(session, job);
    expect(said(session, 'tool').slice(0, 2)).toEqual([
      expect.stringMatching(/^green\s*$/m),
      expect.stringMatching(/^Add\nStart/),
    ]);
  }
  const outside = await box.exec('host', 'sh', '-c', look);
  for (const [seat, other] of [SEATS, SEATS.toReversed()]) {
    await finishTurn(agents[seat], model.prompt(shell(`(${look}) | tr '\\0' '\\n' | sort -u`)));
    const inside = said(agents[seat], 'tool').at(-1);
    expect(inside).toContain(`Notes of ${seat}`);
    for (const secret of [token, DUMMY_KEY, `Notes of ${other}`])
      expect([outside.includes(secret), inside.includes(secret)]).toEqual([true, false]);
    // The host masks the secrets that it knows, so their absence alone would prove nothing.
    expect(inside).not.toContain(MASK);
  }

  const server = `server:${new URL(url).port}`;
  const sent = await agents.pi.send(model.prompt(shell(`curl -s http://${server}/readyz`)));
  const approval = await agents.pi.until(({ approvals }) => approvals[0]);
  expect(destinationIn(approval.intentDisplay.text)).toBe(server);
  await agents.pi.deny(approval);
  await sent.ended;
});
