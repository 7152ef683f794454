import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pino } from 'pino';
import { CallSocket, dial } from '../../libs/agent-host/uplink/call-socket.js';
import type { Session } from '../../libs/client/index.js';
import { callerOf } from '../../libs/contracts/link/call-ends.js';
import { HOST_LINK_VERSION, SERVER_CALLS } from '../../libs/contracts/link/server-calls.js';
import { harnessPids, isAlive } from '../e2e/harness-processes.js';
import {
  expectRefusal,
  finishTurn,
  loggedEvents,
  midSpeech,
  provedStopped,
  textFile,
} from '../e2e/scenes.js';
import { askAboutPaint } from '../support/agent-steps.js';
import { say, shell } from '../support/scripted-model.js';
import { said, type Person } from '../support/stage.js';
import { until } from '../support/until.js';
import { payload, TaskStage } from '../tasks/task-stage.js';
import { decklog, environmentOf } from '../terminal/command-line.js';
import { HostProcess } from './host-process.js';

const seat = 'claude-code';
let host: HostProcess;
afterAll(() => host?.dispose());
const stage = new TaskStage({
  flags: ['--no-host', '--host', '127.0.0.1'],
  env: { DECKLOG_TASK_LEASE_SECONDS: '120' },
});
let owner: Person;
let session: Session;

beforeAll(async () => {
  host = await HostProcess.start(stage.admin, [stage.server.url], stage.model.url);
  owner = await stage.person();
  const start = { seat, workspace: host.name, isolation: 'worktree' } as const;
  session = await owner.attach((await owner.createConversation(start)).conversation);
  await session.takeOver();
});

const linkEvents = () =>
  owner.log
    .records('event')
    .map(({ type }) => type)
    .filter((type) => type === 'disconnected' || type === 'reconciled');

async function whileAway(work: () => Promise<unknown>): Promise<void> {
  await until(
    async () => (await stage.admin.listHosts())[0].connected && linkEvents().at(-1) !== 'disconnected',
  );
  host.links[0].sever();
  try {
    await until(() => linkEvents().at(-1) === 'disconnected');
    await work();
  } finally {
    host.links[0].mend();
  }
}

it('lists the host, and only that, with what it offers', async () => {
  const { stdout } = await decklog(environmentOf(stage, stage.admin), ['hosts']);
  const row = new RegExp(`^ID.*\\n\\w{8} +${host.name} +${host.name} +connected .* 1 +pi.* ${host.name}\\n$`);
  expect(stdout).toMatch(row);
  expect(await owner.listWorkspaces()).toMatchObject([{ id: host.name, ready: true, git: 'committed' }]);
});

it('delivers an upload, and shows the diff of a worktree', async () => {
  const upload = await session.upload(textFile('notes.txt', 'From afar'));
  const prompt = stage.model.prompt(shell('printf made | tee made.txt'));
  await finishTurn(session, prompt, { attachments: [upload] });
  const [, path] = /is at (\S+)/.exec(stage.model.requestsFor(prompt)[0].prompt)!;
  await finishTurn(session, stage.model.prompt(shell(`cat ${path}`)));

  expect(said(session, 'tool').at(-1)).toContain('From afar');
  expect(await owner.checkouts.diff(session.conversation)).toContain('+made');
  expect((await owner.checkouts.listWorktrees()).items).toMatchObject([{ work: { uncommittedFiles: 1 } }]);
  expect(existsSync(join(host.workspace, 'made.txt'))).toBe(false);
});

it("runs a task's check once, though the link is cut under it", async () => {
  const command = 'echo ran >> checks.log; until [ -e go ]; do sleep 0.05; done; cat checks.log';
  const prompt = stage.model.prompt(say(payload()));
  const { id } = await stage.submit({
    seat,
    workspace: host.name,
    isolation: 'shared',
    prompt,
    checks: [command],
  });
  await stage.taskWhen(id, ({ result }) => result ?? existsSync(join(host.workspace, 'checks.log')));
  await whileAway(() => writeFile(join(host.workspace, 'go'), ''));
  expect((await stage.ended(id)).result).toMatchObject({ checks: [{ exit: 0, output: 'ran\n' }] });
});

it('approves nothing, and dispatches nothing, until the host is back', async () => {
  await owner.switchPolicy(session.conversation, 'ask');
  const first = await session.send(stage.model.prompt(shell('touch approved')));
  const approval = await session.until(({ approvals }) => approvals[0]);
  let second;
  await whileAway(async () => {
    await expectRefusal(session.approve(approval), 'host-away');
    await expect(owner.checkouts.diff(session.conversation)).rejects.toMatchObject({ code: 'unavailable' });
    await expect(owner.createConversation({ seat, workspace: host.name })).rejects.toThrow('not connected');
    second = await session.send(stage.model.prompt());
  });
  await until(() => linkEvents().at(-1) === 'reconciled');
  await session.approve(approval);
  expect(await Promise.all([first.ended, second.ended])).toMatchObject(Array(2).fill({ state: 'finished' }));
});

it('tells subscribers as it goes and comes, and a member only of its seats', async () => {
  const seen = {};
  const feeds = [stage.admin, owner].map((person) =>
    person.subscribe('hosts').subscribe(({ value }) => (seen[person.id] = value)),
  );
  const shows = (ready: boolean) =>
    until(() => seen.admin?.hosts[0].connected === ready && seen[owner.id]?.seats[0].ready === ready);
  await shows(true);
  await whileAway(() => shows(false));
  await shows(true);
  expect(seen[owner.id]).toEqual({
    hosts: [],
    seats: await owner.listSeats(),
    workspaces: await owner.listWorkspaces(),
  });

  const { conversation } = await owner.createConversation({ seat: 'pi', workspace: host.name });
  await until(() => seen.admin.hosts[0].agents === 2);
  await owner.updateConversation(conversation, { archived: true });
  await until(() => seen.admin.hosts[0].agents === 1);
  for (const feed of feeds) feed.unsubscribe();
});

it('is ready only while it has joined', async () => {
  const status = async () => (await fetch(`http://127.0.0.1:${host.healthPort}/readyz`)).status;
  expect(await status()).toBe(200);
  await whileAway(() => until(async () => (await status()) === 503));
  await until(async () => (await status()) === 200 && linkEvents().at(-1) === 'reconciled');

  const { stderr } = await decklog(host.env, ['host', '--health-port', host.healthPort]);
  expect(stderr).toMatch(/--health-port cannot be used: .*already in use/);
});

it('keeps its agent running while the server is stopped and started', async () => {
  const { execution } = session.state.binding!;
  const { sent, release } = await midSpeech(stage, session);
  const earlier = linkEvents().length;
  await stage.server.stop();
  release();
  await until(() => host.hasSpooled('turn-settled'));
  await stage.server.restart();

  expect(await sent.ended).toMatchObject({ state: 'finished' });
  await until(() => linkEvents().length === earlier + 2);
  expect(linkEvents().slice(earlier)).toEqual(['disconnected', 'reconciled']);
  expect(said(session, 'assistant').at(-1)).toBe('Half and the rest');
  expect(session.state.binding).toMatchObject({ execution, state: 'active' });
});

it("keeps an agent's question through a restart of the server", async () => {
  const prompt = stage.model.prompt(askAboutPaint);
  const sent = await session.send(prompt);
  const question = await session.until(({ questions }) => questions[0]);
  await stage.server.restart();
  // It is refused until the host is back.
  await until(() =>
    session.answer(question, [['Red'], ['Blue']]).then(
      () => true,
      () => false,
    ),
  );
  await sent.ended;
  expect(stage.model.requestsFor(prompt).at(-1)!.toolResults.join()).toContain('"Doors?"="Blue"');
});

it('keeps its place and its agent when a host is started on a copy of its data folder', async () => {
  const { execution } = session.state.binding!;
  execFileSync('cp', ['-a', host.data, `${host.data}-copy`]);
  const flags = ['--data', `${host.data}-copy`, '--workspace', `${host.name}=${host.workspace}`];
  expect(await decklog(host.env, ['host', ...flags])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('This host is already running'),
  });
  await finishTurn(session, 'Still there?');
  expect(session.state.binding!.execution).toBe(execution);
});

it('lets a host speak for no binding but its own', async () => {
  const added = await decklog(environmentOf(stage, stage.admin), ['hosts', 'add', 'other']);
  const token = added.stdout.trim();
  const open = async (secret: string) => {
    const adopt = (socket, connection) =>
      new CallSocket(socket, connection, async () => null, pino({ level: 'silent' }));
    const link = await dial(stage.server.url, secret, new AbortController().signal, adopt);
    return { link, server: callerOf(SERVER_CALLS, link.call) };
  };
  const introduce = (id: string) => ({
    id,
    incarnation: randomUUID(),
    name: 'other',
    inventory: { seats: [], workspaces: [] },
  });
  await expect(open(owner.token)).rejects.toMatchObject({ code: 'forbidden' });

  const { scope, execution } = session.state.binding!;
  const impostor = await open(token);
  await expect(impostor.server.join(HOST_LINK_VERSION + 1, {})).rejects.toMatchObject({
    code: 'upgrade_required',
  });
  await expect(impostor.server.join(HOST_LINK_VERSION, introduce(scope.host))).rejects.toMatchObject({
    code: 'forbidden',
  });
  impostor.link.close();

  const { link, server } = await open(token);
  const id = randomUUID();
  await server.join(HOST_LINK_VERSION, introduce(id));
  const { conversation } = session;
  const [created] = await loggedEvents(stage, conversation);
  const [, incarnation] = /"incarnation":"([^"]+)"/.exec(JSON.stringify(created.data))!;
  const observation = { type: 'harness-lost', problem: 'Forged.' };
  expect(
    await server.observe([{ conversation, execution, incarnation, number: 1e6, observation }, {}]),
  ).toEqual([expect.stringContaining('no conversation'), expect.stringContaining('is missing')]);
  const { privateBlobRef: blob } = await session.upload(textFile('private.txt', 'Not for that host'));
  await expect(server.readAttachment(blob)).rejects.toMatchObject({ code: 'not_found' });
  expect(await loggedEvents(stage, conversation, 'stop-requested')).toEqual([]);

  await expect(stage.admin.forgetHost(id)).rejects.toMatchObject({ code: 'refused' });
  link.close();
  await until(async () => !(await stage.admin.listHosts())[1].connected);
  expect(await decklog(environmentOf(stage, stage.admin), ['hosts', 'forget', 'other'])).toMatchObject({
    code: 0,
  });
  expect(await stage.admin.listHosts()).toMatchObject([{ name: host.name }]);
});

it('leaves a stop uncertain while away, and proves it after a crash of the host, with nothing lost', async () => {
  const { sent, release } = await midSpeech(stage, session);
  await whileAway(async () => {
    expect(await session.forceStop()).toMatchObject({ state: 'uncertain' });
    release();
    await until(() => host.hasSpooled('turn-settled'));
    await host.signal('SIGKILL');
  });
  await host.launch();
  await provedStopped(session);
  expect([await sent.ended, said(session, 'assistant').at(-1)]).toMatchObject([
    { state: 'finished' },
    'Half and the rest',
  ]);
});

it('ends an agent that was attested as stopped while it was away', async () => {
  await session.recover();
  const pids = harnessPids({ server: host.run.child }, session);
  await whileAway(async () => {
    await session.forceStop();
    await owner.attestStopped(session.conversation, 'The machine is gone.');
    expect(pids.map(isAlive)).toEqual([true]);
  });
  await until(() => !pids.some(isAlive));
});

it('stops its agents with proof when it is told to end', async () => {
  await session.recover();
  await host.signal('SIGTERM');
  expect(host.run.child.exitCode).toBe(0);
  expect((await provedStopped(session)).members).not.toEqual([]);
});

it('ends when its token is revoked', async () => {
  await host.launch();
  const [{ id }] = await stage.admin.listTokens(host.name);
  await stage.admin.revokeToken(host.name, id);
  expect(await host.run.ended).toMatchObject({ code: 3, stderr: expect.stringContaining('revoked') });
});

it.each([
  ['DECKLOG_URL', { DECKLOG_URL: 'decklog:4770' }],
  ['DECKLOG_TOKEN', { DECKLOG_TOKEN: '' }],
])('names a wrong %s', async (variable, env) => {
  expect((await decklog({ ...host.env, ...env }, ['host'])).stderr).toContain(`${variable} must be`);
});
