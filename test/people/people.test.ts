import { randomUUID } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { actorStreams, type ActorEvent } from '../../libs/access/domain/actor.js';
import { CAPABILITIES, CLOSE_CODES } from '../../libs/contracts/index.js';
import { SqliteEventLog } from '../../libs/event-log/index.js';
import { CommandLoop } from '../../libs/event-sourcing/commands/command-bus.js';
import { PHONE } from '../cockpit/chromium.js';
import { Browsers, describeInChromium } from '../cockpit/visitor.js';
import { logPathOf } from '../compatibility/log/log-file.js';
import { hold, say } from '../support/model-steps.js';
import { FAR_FUTURE, Stage, type Person } from '../support/stage.js';
import { until } from '../support/until.js';
import { RawSocket } from '../support/validated-client.js';
import { CommandRun, decklog, environmentOf } from '../terminal/command-line.js';

const stage = new Stage();
const command = (...args: string[]) => decklog(environmentOf(stage, stage.admin), args);
const works = async (token: string) =>
  (await fetch(`${stage.server.url}/api/v1/me`, { headers: { authorization: `Bearer ${token}` } })).ok;
const socketOf = (token: string) => RawSocket.open({ url: stage.server.url, token });
const details = async (filter: object) =>
  (await stage.admin.audit.listEntries(filter)).items.map(({ detail }) => detail);
const start = async (person: Person) =>
  (await person.createConversation({ seat: 'claude-code', workspace: 'main' })).conversation;
const imported = async (person: Person) =>
  (await person.imports.begin({ harness: 'pi', session: randomUUID(), title: 'Old', startedAt: FAR_FUTURE }))
    .conversation;

it('removes a leaver with all that they hold, made and have running', async () => {
  const [leaver, colleague, heir] = await Promise.all([
    stage.person('admin'),
    stage.person(),
    stage.person(),
  ]);
  const puppet = stage.signedInAs(
    'puppet',
    (await leaver.createActor({ id: 'puppet', role: 'admin' })).token,
  );
  const [first] = await puppet.listTokens('puppet');
  const grandchild = await puppet.createToken(colleague.id);
  const link = await leaver.inviteDevice(colleague.id);
  const browser = await fetch((await puppet.createSignInLink()).url, { redirect: 'manual' });
  await puppet.revokeToken('puppet', first.id);
  const machine = await leaver.createActor({ id: 'machine', role: 'host' });

  const [own, others] = await Promise.all([start(leaver), start(colleague)]);
  await colleague.createGrant(others, {
    actor: leaver.id,
    capabilities: CAPABILITIES,
    expiresAt: FAR_FUTURE,
  });
  await leaver.createGrant(own, { actor: heir.id, capabilities: ['observe'], expiresAt: FAR_FUTURE });
  const session = await leaver.attach(others);
  await session.takeOver();
  const [turn, attempt] = [hold(), hold()];
  await session.send(stage.model.prompt(say('Working', turn)));
  await session.send('Queued');
  const running = await leaver.submitTask({
    title: 'Runs',
    prompt: stage.model.prompt(say('Working', attempt)),
  });
  const waiting = await leaver.submitTask({ title: 'Waits', prompt: 'Wait', kind: 'api' });
  await Promise.all([turn.reached, attempt.reached]);
  const socket = await socketOf(grandchild.token);

  const unconfirmed = await command('people', 'remove', leaver.id);
  expect(unconfirmed).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(
      /new link afterwards: puppet\nAgents that stop: 3\nTasks that are cancelled: 2/,
    ),
  });
  const { stdout } = await command('people', 'remove', leaver.id, '--to', heir.id, '--yes');
  expect(stdout).toContain('--of machine');

  expect(
    await Promise.all([leaver, grandchild, colleague, machine].map(({ token }) => works(token))),
  ).toEqual([false, false, true, true]);
  expect(await socket.closed).toBe(CLOSE_CODES.tokenRevoked);
  const cookie = browser.headers.get('set-cookie').split(';')[0];
  expect((await fetch(`${stage.server.url}/api/v1/me`, { headers: { cookie } })).status).toBe(401);
  await expect(heir.lookUpInvitation(new URL(link.url).hash.slice(1))).rejects.toMatchObject({
    code: 'unauthenticated',
  });
  await until(async () => (await stage.admin.listAgents()).length === 0);
  for (const { id } of [running, waiting])
    await until(async () => (await heir.getTask(id)).state === 'cancelled');
  expect(await details({ stream: others, action: 'prompt' })).toHaveLength(1);
  expect((await colleague.listGrants(others)).map(({ actor }) => actor)).toEqual([colleague.id]);
  expect(await heir.listGrants(own)).toMatchObject([{ actor: heir.id, capabilities: CAPABILITIES }]);
  expect(await (await heir.attach(own)).recover()).toMatchObject({ state: 'active' });
  await heir.updateConversation(own, { archived: true });

  expect(await details({ actor: 'admin', action: 'actor' })).toContainEqual(
    expect.stringContaining(`removed ${leaver.id}`),
  );
  expect(await stage.admin.getRemoval(leaver.id)).toMatchObject({
    isRemoved: true,
    credentials: [],
    toReplace: [{ actor: 'machine' }],
  });
  expect((await command('people')).stdout).not.toContain(leaver.id);
  for (const id of [leaver.id, leaver.id.toUpperCase()])
    await expect(stage.admin.invite({ id })).rejects.toMatchObject({ code: 'conflict' });
  await expect(stage.admin.createToken(leaver.id)).rejects.toMatchObject({ code: 'not_found' });
});

it('changes a role at once, also on open sockets, and always keeps an admin', async () => {
  const person = await stage.person();
  const socket = await socketOf(person.token);
  await expect(person.updateActor(person.id, { role: 'admin' })).rejects.toMatchObject({ code: 'forbidden' });
  await command('people', 'role', person.id, 'guest');
  expect(await socket.closed).toBe(CLOSE_CODES.roleChanged);
  await expect(person.listTasks()).rejects.toMatchObject({ code: 'forbidden' });
  await stage.admin.updateActor(person.id, { role: 'member' });
  const session = await person.attach(await imported(person));
  await stage.admin.updateActor(person.id, { role: 'auditor' });
  await expect(session.until(() => false)).rejects.toThrow('auditor cannot open');

  const admin = await stage.person('admin');
  await expect(admin.updateActor('admin', { role: 'guest' })).rejects.toMatchObject({ code: 'refused' });
  await expect(admin.removeActor('admin')).rejects.toMatchObject({ code: 'refused' });
  for (const heir of [undefined, person.id, 'nobody'])
    await expect(admin.removeActor(admin.id, heir)).rejects.toMatchObject({ code: 'invalid_input' });
  expect(await admin.removeActor(admin.id, 'admin')).toMatchObject({ credentials: [{ current: true }] });
});

it('makes only one of the names that differ in case, also in a race', async () => {
  const made = await Promise.allSettled(['robin', 'Robin', 'ROBIN'].map((id) => stage.admin.invite({ id })));
  expect(made.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  await expect(stage.admin.createActor({ id: 'Admin', role: 'service' })).rejects.toThrow(
    /only in case from admin/,
  );
});

it('lets an admin force-stop any agent, and see into it only for a logged reason', async () => {
  const { id, owner } = await stage.conversation('claude-code');
  expect((await command('agents')).stdout).toContain(owner.id);
  expect((await command('agents', 'stop', id.slice(0, 8), '--yes')).stdout).toBe('Stopped, with proof.\n');
  expect((await stage.admin.audit.listEntries({ stream: id, action: 'stop' })).items).toMatchObject([
    { actor: 'admin', outcome: 'stopped' },
  ]);

  expect(await command('share', id, 'admin')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('needs a reason'),
  });
  await expect(stage.admin.getPage(id)).rejects.toMatchObject({ code: 'not_found' });
  await command('share', id, 'admin', '--role', 'observe,approve', '--reason', 'Incident 7');
  expect((await details({ stream: id, action: 'grant-issued' }))[0]).toMatch(
    /observe, approve. Reason: Incident 7$/,
  );
  await command('share', id, 'admin', '--revoke');
  expect(await owner.listGrants(id)).toHaveLength(1);
});

describeInChromium('on a phone', () => {
  const browsers = new Browsers();

  it("lets an admin open and stop a person's agent, change their role, and remove them", async () => {
    const owner = await stage.person('admin');
    await owner.createActor({ id: 'pipeline', role: 'service' });
    await start(owner);
    const visitor = await browsers.signIn(stage.admin, '/agents', PHONE);
    await visitor.sees(owner.id);
    await visitor.inspect('agents');
    await visitor.press('Get access…');
    await visitor.labelled('Reason').fill('Looking');
    await visitor.press('Grant');
    await visitor.page.waitForURL(/conversations/);
    await visitor.go('/agents');
    await visitor.press('Stop…');
    await visitor.press('Force-stop');
    await visitor.sees('No agent is running');

    await visitor.go(`/people/${owner.id}`);
    await visitor.press('Change role');
    await visitor.labelled('Role').selectOption('auditor');
    await visitor.press('Change');
    await visitor.sees(/^auditor$/, visitor.page.locator('header'));
    await visitor.inspect('person');
    const auditor = await browsers.signIn(owner, '', PHONE);
    await auditor.sees(`changed ${owner.id} from admin to auditor`);
    await auditor.openSidebar();
    await auditor.inspect('auditor');

    await visitor.press('Remove…');
    await visitor.sees('Conversations that are handed over: 1');
    await visitor.inspect('remove-person');
    await visitor.press('Remove');
    await visitor.sees('pipeline');
    await visitor.inspect('removed');
  });
});

describe('across a crash', () => {
  it('finishes a removal, opens a log with twin names, and feeds a follower each entry once', async () => {
    const [auditor, leaver] = [await stage.person('auditor'), await stage.person('admin')];
    const made = await leaver.createToken(auditor.id);
    const conversation = await imported(leaver);
    const follower = new CommandRun(environmentOf(stage, auditor), ['audit', 'log', '--follow']);
    const lines = () =>
      follower.stdout
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line));
    try {
      await until(() => follower.stdout.includes(conversation));
      await stage.admin.invite({ id: 'live' });
      await until(() => follower.stdout.includes('created live'));

      await stage.server.kill();
      const log = new SqliteEventLog(logPathOf(stage.server));
      const append = (id: string, event: ActorEvent) =>
        new CommandLoop(log, actorStreams, { latest: () => undefined }).execute(
          id,
          { actor: 'admin', causation: id, correlation: id },
          () => [event],
        );
      await append(leaver.id, { type: 'actor-removed', heir: 'admin' });
      for (const id of ['twin', 'Twin']) await append(id, { type: 'actor-created', role: 'member' });
      await log.close();
      await decklog({ HOME: stage.server.home }, ['rebuild', '--data', stage.server.data]);
      await stage.server.restart();

      expect(await works(made.token)).toBe(false);
      expect(await stage.admin.listGrants(conversation)).toMatchObject([{ actor: 'admin' }]);
      for (const id of ['twin', 'Twin'])
        expect(await works((await stage.admin.createToken(id)).token)).toBe(true);
      await expect(stage.admin.invite({ id: 'TWIN' })).rejects.toMatchObject({ code: 'conflict' });

      await until(async () => (await details({ actor: auditor.id })).length === 2);
      const { items } = await stage.admin.audit.listEntries({ limit: 500 });
      const place = ({ stream, revision }) => `${stream} ${revision}`;
      await until(() => lines().length >= items.length);
      expect(lines().map(place)).toEqual(items.map(place).reverse());
      const resumed = await stage.admin.audit.feed({ after: lines()[4].cursor, action: 'actor' });
      expect(resumed.items).toEqual(
        lines()
          .slice(5)
          .filter(({ action }) => action === 'actor'),
      );
      await expect(auditor.audit.feed({ after: '999999999' })).rejects.toMatchObject({
        code: 'cursor-future',
      });

      await stage.admin.updateActor(auditor.id, { role: 'guest' });
      expect((await follower.ended).code).toBe(3);
    } finally {
      follower.child.kill();
    }
  });

  it('replaces the admin token for good, in its file too', async () => {
    const configured = stage.admin.token;
    const [socket, link] = [await socketOf(configured), await stage.admin.createSignInLink()];
    const { token, isSaved } = await stage.admin.replaceAdminToken();
    expect([isSaved, await works(configured), await works(token)]).toEqual([false, false, true]);
    expect(await socket.closed).toBe(CLOSE_CODES.tokenRevoked);
    expect((await fetch(link.url, { redirect: 'manual' })).status).toBe(401);
    const later = await stage.signedInAs('admin', token).createSignInLink();
    await stage.server.restart();
    expect([await works(configured), await works(token)]).toEqual([false, true]);
    expect((await fetch(later.url, { redirect: 'manual' })).status).toBe(303);

    await stage.server.restart({ DECKLOG_ADMIN_TOKEN: '' });
    const file = join(stage.server.data, 'admin-token');
    const saved = readFileSync(file, 'utf8').trim();
    const local = (...args: string[]) =>
      decklog({ HOME: stage.server.home, DECKLOG_DATA: stage.server.data }, args);
    expect((await local('tokens', 'replace-admin')).stdout).toBe(readFileSync(file, 'utf8'));
    expect([await works(token), await works(saved), statSync(file).mode & 0o777]).toEqual([
      false,
      false,
      0o600,
    ]);
    expect((await local('audit', 'log', '--action', 'token')).stdout).toContain('replaced the admin token');
  });
});
