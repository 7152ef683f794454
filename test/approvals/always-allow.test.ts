import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { CAPABILITIES } from '../../libs/contracts/index.js';
import { ServerProcess } from '../support/server-process.js';
import { FAR_FUTURE, said, Stage, type Person } from '../support/stage.js';
import { until } from '../support/until.js';
import { validatedClient } from '../support/validated-client.js';
import { decklog, environmentOf } from '../terminal/command-line.js';
import { KEYS, pseudoTerminals } from '../terminal/pseudo-terminal.js';
import { Asker, AskingHost, command, connection } from './asking-host.js';

function hosted(options = {}) {
  const [host, people] = [new AskingHost(), {} as Record<'ada' | 'bob', Person>];
  afterAll(() => host.leave());
  const stage = new Stage({ flags: ['--no-host'], ...options });
  beforeAll(async () => {
    Object.assign(people, { ada: await stage.person(), bob: await stage.person() });
    host.insiders = [people.ada.id];
    await host.joinAt(stage);
  });
  return { stage, host, people };
}

describe('always allow', () => {
  const { stage, host, people } = hosted();
  const open = pseudoTerminals();
  const audit = async (filter) => (await stage.admin.audit.listEntries(filter)).items;
  const always = async (asker: Asker, call, scope) => asker.owner.alwaysAllow(await asker.shown(call), scope);

  async function handOver(asker: Asker, person: Person): Promise<Asker> {
    const terms = { actor: person.id, capabilities: CAPABILITIES, expiresAt: FAR_FUTURE };
    await stage.admin.createGrant(asker.id, terms);
    const session = await person.attach(asker.id);
    await session.takeOver();
    return new Asker(asker.id, person, session, asker.agent);
  }

  it('answers the approval, and then that very command in that conversation, until it is revoked', async () => {
    const { ada } = people;
    const [one, other] = [await host.asker(ada), await host.asker(ada)];
    const approval = await one.shown(command('npm test'));
    const rule = await ada.alwaysAllow(approval, 'conversation');
    expect(rule).toMatchObject({ covers: 'command', text: 'npm test', conversation: one.id, by: ada.id });
    await until(() => one.answers(approval.nativeRequest)[0]);
    await one.session.until(() => said(one.session, 'notice').at(-1)?.includes('always allow this command'));

    expect(await one.outcome(command('npm test', { description: 'Again' }))).toBe('allowed');
    for (const text of ['npm test -- -u', 'npm test && rm x', 'npm test\nrm x', 'npm', 'npm  test'])
      expect([text, await one.outcome(command(text))]).toEqual([text, 'asked']);
    expect(await one.outcome(command('npm test', { run_in_background: true }))).toBe('asked');
    expect(await other.outcome(command('npm test'))).toBe('asked');
    expect(await one.outcome(command('npm test'), { allow: false, rule: 'deny: npm *' })).toBe('denied');

    expect(await ada.listAllowRules({ conversation: one.id })).toEqual([rule]);
    expect(await ada.revokeAllowRule(rule.id)).toEqual(rule);
    expect(await one.outcome(command('npm test'))).toBe('asked');

    const named = `always allowed by ${ada.id} in the conversation (${rule.id})`;
    const entries = (await audit({ workspace: 'main' })).filter((entry) => entry.rule === named).reverse();
    expect(entries.map(({ action, actor, detail }) => [action, actor, detail.includes('npm test')])).toEqual([
      ['always-allowed', ada.id, true],
      ['approved', ada.id, true],
      ['approved', 'decklog:policy', true],
      ['rule-revoked', ada.id, true],
    ]);
  });

  it('needs control, the digest of what was shown, and a command or a host', async () => {
    const { ada } = people;
    const asker = await host.asker(ada);
    const approval = await asker.shown(command('make'));
    const { person: bystander } = await stage.join(asker.id);
    await expect(bystander.alwaysAllow(approval, 'conversation')).rejects.toThrow('needs control');
    const forged = { ...approval, intentDigest: '0'.repeat(64) };
    await expect(ada.alwaysAllow(forged, 'conversation')).rejects.toMatchObject({ code: 'refused' });
    await asker.session.deny(approval);
    await expect(ada.alwaysAllow(approval, 'conversation')).rejects.toMatchObject({ code: 'refused' });
    const write = { tool: 'write', arguments: { path: 'a', content: '' } };
    await expect(always(asker, write, 'conversation')).rejects.toThrow('Only a host, or a short command');
    expect(await ada.listAllowRules({ conversation: asker.id })).toEqual([]);
  });

  it('leaves rules for a workspace to members who may use it, and hides them from the rest', async () => {
    const { ada, bob } = people;
    const asker = await host.asker(ada, { workspace: 'closed' });
    const rule = await always(asker, command('deploy'), 'workspace');
    const [guest, worker] = [await stage.person('guest'), await stage.person('service')];
    for (const person of [guest, worker, bob]) {
      const theirs = await handOver(asker, person);
      const approval = await theirs.shown(command(`for ${person.id}`));
      await expect(person.alwaysAllow(approval, 'workspace')).rejects.toMatchObject({ code: 'forbidden' });
      const own = await person.alwaysAllow(approval, 'conversation');
      expect(await person.listAllowRules({ conversation: asker.id })).toEqual([own]);
      await expect(person.revokeAllowRule(rule.id)).rejects.toMatchObject({ code: 'not_found' });
      const { person: viewer } = await stage.join(asker.id, ['observe']);
      await expect(viewer.revokeAllowRule(own.id)).rejects.toMatchObject({ code: 'forbidden' });
      await ada.revokeAllowRule(own.id);
    }
  });

  it('settles what already waits in the workspace, but on no seat that is closed to its author', async () => {
    const { ada, bob } = people;
    const call = command('cargo build');
    const [near, closedSeat] = [await host.asker(ada), await host.asker(ada, { seat: 'closed' })];
    const elsewhere = await host.asker(ada, { workspace: 'closed' });
    const waiting = await near.shown(call);
    await always(await host.asker(bob), call, 'workspace');
    await until(() => near.answers(waiting.nativeRequest)[0]);
    expect([await closedSeat.outcome(call), await elsewhere.outcome(call)]).toEqual(['asked', 'asked']);
  });

  it('takes a host with no turn running, and takes it back from a running agent', async () => {
    const { ada } = people;
    const [one, other] = [await host.asker(ada), await host.asker(ada)];
    const approval = await one.shown(connection('example.com'));
    const item = (await ada.listAttention()).items.find(({ subject }) => subject.id === one.id);
    expect(item).toMatchObject({ kind: 'approval', tool: 'network', destination: 'example.com:443' });
    expect((await decklog(environmentOf(stage, ada), ['inbox'])).stdout).toContain(
      'The agent wants to connect to example.com:443.',
    );
    const rule = await ada.alwaysAllow(approval, 'workspace');
    const second = other.ask(connection('example.com'));
    await until(() => other.answers(second)[0]);
    for (const near of [
      connection('example.com', 22),
      connection('a.example.com'),
      command('example.com:443'),
    ])
      expect(await other.outcome(near)).toBe('asked');

    const env = environmentOf(stage, ada);
    expect((await decklog(env, ['allowed'])).stdout).toMatch(/workspace main .* host example\.com:443/);
    expect((await decklog(env, ['allowed', 'revoke', ''])).code).not.toBe(0);
    expect((await decklog(env, ['allowed', 'revoke', rule.id.slice(0, 8)])).stdout).toContain('Revoked');
    await until(() => one.answers(approval.nativeRequest).length + other.answers(second).length === 4);
    expect([...one.answers(approval.nativeRequest), ...other.answers(second)]).toEqual([
      true,
      false,
      true,
      false,
    ]);
    const { stdout } = await decklog(environmentOf(stage, stage.admin), [
      'audit',
      'log',
      '--action',
      'approved',
    ]);
    expect(stdout).toContain(`connect to example.com:443  ·  rule: always allowed by ${ada.id}`);

    await one.session.forceStop();
    expect((await one.session.until(({ effectReport }) => effectReport)).invocations).toEqual([]);
  });

  it('is typed in a terminal', async () => {
    const asker = await host.asker(people.ada);
    const terminal = open(environmentOf(stage, people.ada), ['attach', asker.id, '--take-over']);
    await terminal.shows('Idle · you have control');
    const asked = asker.ask(connection('registry.example'));
    await terminal.shows(/The agent wants to connect to registry\.example:443[^]*\/always allows this host/);
    terminal.type('/always workspace', KEYS.enter);
    await terminal.shows('To revoke it: decklog allowed revoke');
    await until(() => asker.answers(asked)[0]);
    expect((await people.bob.listAllowRules())[0]).toMatchObject({ text: 'registry.example:443' });
    asker.ask({ tool: 'write', arguments: { path: 'notes.txt', content: 'new' }, replacesFile: true });
    await terminal.shows('! This file exists.');
  });

  it('outlives a restart that rebuilds the read models', async () => {
    const asker = await host.asker(people.ada);
    await always(asker, command('kept'), 'conversation');
    await people.ada.revokeAllowRule((await always(asker, command('dropped'), 'workspace')).id);
    await stage.server.stop();
    for (const end of ['', '-wal', '-shm'])
      rmSync(join(stage.server.data, `store/read-models.db${end}`), { force: true });
    await stage.server.restart();
    await until(async () => (await stage.admin.listHosts())[0].connected);
    await asker.session.until(({ status }) => status === 'live');
    expect(await asker.outcome(command('kept'))).toBe('allowed');
    await asker.shown(command('dropped'));
  });
});

describe('always allow on two servers', () => {
  const { stage, host, people } = hosted({ log: 'eventstore' });
  let second: ServerProcess;
  afterAll(() => second?.dispose());

  it('holds and ends on the one as soon as the other has answered', async () => {
    second = await ServerProcess.start({ flags: ['--no-host'], eventStoreUrl: stage.server.eventStoreUrl });
    const there = validatedClient({ url: second.url, token: people.ada.token });
    const asker = await host.asker(people.ada);
    const rule = await there.alwaysAllow(await asker.shown(command('make')), 'conversation');
    expect(await asker.outcome(command('make'))).toBe('allowed');
    await there.revokeAllowRule(rule.id);
    expect(await asker.outcome(command('make'))).toBe('asked');
  });
});
