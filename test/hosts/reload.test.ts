import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { Endpoint, SECRET } from '../attention/endpoint.js';
import { finishTurn, midSpeech } from '../e2e/scenes.js';
import { fail, shell } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';
import { decklog, environmentOf } from '../terminal/command-line.js';
import { HostProcess } from './host-process.js';

const seat = (more = {}) => ({ harness: 'claude-code', policy: 'auto', ...more });
const endpoint = new Endpoint();
const stage = new Stage({ env: { DECKLOG_HOOK: SECRET }, config: stringify({ seats: { a: seat() } }) });

const file = () => join(stage.server.data, 'decklog.yaml');
async function reload(config) {
  writeFileSync(file(), typeof config === 'string' ? config : stringify(config));
  return (await stage.admin.reload())[0];
}
const ids = (offers) => offers.map(({ id }) => id);
beforeEach(() => reload({ seats: { a: seat() } }));

it('adds a seat, a workspace and a webhook in the middle of a turn, which goes on', async () => {
  const { session, owner } = await stage.conversation('a');
  const { sent, release } = await midSpeech(stage, session);
  const docs = join(stage.server.home, 'docs');
  mkdirSync(docs);
  const webhooks = { team: { url: `${endpoint.url}/team`, secretEnv: 'DECKLOG_HOOK', kinds: ['failed'] } };
  const text = stringify({ seats: { a: seat(), b: seat() }, workspaces: { docs }, webhooks, sandbox: 'off' });
  writeFileSync(file(), `\uFEFF${text.replaceAll('\n', '\r\n')}`);

  await expect(owner.reload()).rejects.toMatchObject({ code: 'forbidden' });
  const { code, stdout } = await decklog(environmentOf(stage, stage.admin), ['reload']);
  expect(code).toBe(0);
  expect(stdout).toContain(
    'added the seat b, added the workspace docs, added the webhook team. Only a restart applies sandbox.',
  );
  release();
  expect(await sent.ended).toMatchObject({ state: 'finished' });
  expect(await owner.createConversation({ seat: 'b', workspace: 'docs' })).toMatchObject({
    availability: 'available',
  });
  await (
    await session.send(stage.model.prompt(fail(400)))
  ).ended;
  await endpoint.received('/team', 1);
  const { items } = await stage.admin.audit.listEntries({ action: 'reload' });
  expect(items[0]).toMatchObject({
    actor: 'admin',
    outcome: 'applied',
    detail: expect.stringContaining('seat b'),
  });

  const moved = await reload({ seats: { a: seat() }, workspaces: { docs: stage.server.workspace } });
  expect(moved.problem).toContain('docs cannot move while agents run in it');
  expect((await reload({ seats: { b: seat() } })).changes).toEqual([
    'removed the seat a',
    'removed the workspace docs',
    'removed the webhook team',
  ]);
  expect(ids(await owner.listWorkspaces())).toEqual(['main']);
  await finishTurn(session, 'Without a seat');
  await session.forceStop();
  await expect(session.recover()).rejects.toMatchObject({ reasonCode: 'seat-unavailable' });
});

it.each([
  ['seats:\r\n  b:\r\n    harness: pi\r\n    polcy: ask\r\n', 'seats.b.polcy is not a setting (line 4)'],
  [
    '\uFEFFseats:\n  b: {harness: pi}\n  b.c:\n    model: x\n',
    'seats.b.c.harness must be one of pi, claude-code (line 3)',
  ],
  [
    'seats:\n  b: {harness: pi}\nwebhooks:\n  w:\n    url: ftp://a\n    secretEnv: DECKLOG_HOOK\n',
    '(line 5)',
  ],
  ['seats:\n  b: {harness: pi}\n\tc: 1\n', 'line 3'],
])('changes nothing for %j', async (text, problem) => {
  expect((await reload(text)).problem).toContain(problem);
  expect(ids(await stage.admin.listSeats())).toEqual(['a']);
});

it('does not take a file that has gone for an empty one', async () => {
  rmSync(file());
  expect(await decklog(environmentOf(stage, stage.admin), ['reload'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('decklog.yaml is gone'),
  });
});

it('holds a running agent to a tighter policy, model and list of users at once, and frees none', async () => {
  const models = ['claude-sonnet-4-6', 'claude-opus-4-6'];
  await reload({ seats: { a: seat({ models }) } });
  const { id, owner, session } = await stage.conversation('a');
  await owner.switchModel(id, { model: 'opus' });
  await finishTurn(session, 'One');

  await reload({ seats: { a: seat({ model: models[0], policy: { mode: 'ask', deny: ['touch denied'] } }) } });
  expect(await owner.getPolicy(id)).toMatchObject({ mode: 'ask', modes: ['ask', 'auto-edit'] });
  const sent = await session.send(stage.model.prompt(shell('touch denied'), shell('touch asked')));
  const approval = await session.until(({ approvals }) => approvals[0]);
  expect(approval.intentDisplay.text).toContain('touch asked');
  await reload({ seats: { a: seat({ model: models[0], policy: { mode: 'ask', deny: ['touch *'] } }) } });
  await sent.ended;
  expect(['denied', 'asked'].filter((name) => existsSync(join(stage.server.workspace, name)))).toEqual([]);
  expect(stage.model.requests.at(-1).body.model).toBe(models[0]);
  expect(said(session, 'notice')).toContain("The seat's policy has changed. Its mode is now ask, not auto.");

  await reload({ seats: { a: seat() } });
  expect((await owner.getPolicy(id)).mode).toBe('ask');

  await reload({ seats: { a: seat({ users: ['another'] }) } });
  await session.until(({ conversationStatus }) => conversationStatus.code === 'no-longer-admitted');
  await expect(session.recover()).rejects.toMatchObject({ reasonCode: 'seat-unavailable' });
  await reload({ seats: { a: seat({ users: [owner.id] }) } });
  await session.recover();
});

it('reaches a host on another machine, whatever becomes of the others', async () => {
  const host = await HostProcess.start(stage.admin, [stage.server.url], stage.model.url);
  try {
    writeFileSync(join(host.data, 'decklog.yaml'), stringify({ seats: { far: seat() } }));
    writeFileSync(file(), 'seat: {}');
    expect(await stage.admin.reload()).toMatchObject([
      { problem: expect.stringContaining('line 1') },
      { name: host.name, problem: null, changes: expect.arrayContaining(['added the seat far']) },
    ]);
    expect(ids(await stage.admin.listSeats())).toEqual(['a', 'far']);

    writeFileSync(join(host.data, 'decklog.yaml'), '\nseats: 1');
    const { stdout } = await decklog(environmentOf(stage, stage.admin), ['reload', host.name]);
    expect(stdout).toMatch(new RegExp(`^${host.name}: Not reloaded.*line 2`));
  } finally {
    await host.dispose();
  }
});
