import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { DecklogClient } from '../../libs/client/index.js';
import { survey } from '../../libs/erasure/survey.js';
import { EMPTY_CHAIN, NO_STREAM, seal, SqliteEventLog } from '../../libs/event-log/index.js';
import { Endpoint, SECRET } from '../attention/endpoint.js';
import { finishTurn } from '../e2e/scenes.js';
import { HostProcess } from '../hosts/host-process.js';
import { startEventStore, type TestEventStore } from '../support/eventstore.js';
import { hold, say, ScriptedModel, shell } from '../support/scripted-model.js';
import { ServerProcess, type ServerOptions } from '../support/server-process.js';
import { Stage } from '../support/stage.js';
import { payload } from '../tasks/task-stage.js';
import { Repository } from '../worktrees/repository.js';
import { until } from '../support/until.js';
import { decklog, environmentOf } from '../terminal/command-line.js';
import { erased, filesWith, newCanary, reported, verified } from './canary.js';

const endpoint = new Endpoint();
let cleanUps: (() => unknown)[];
beforeEach(() => void (cleanUps = []));
afterEach(async () => {
  for (const cleanUp of cleanUps.reverse()) await cleanUp();
});

async function start(options: ServerOptions = {}) {
  const server = await ServerProcess.start({ flags: ['--no-host', '--allow-erasure'], ...options });
  const admin = new DecklogClient({ url: server.url, token: server.adminToken });
  cleanUps.push(
    () => server.dispose(),
    () => admin.close(),
  );
  return { server, admin };
}

async function eventStore(): Promise<TestEventStore> {
  const store = await startEventStore(3);
  cleanUps.push(() => store.stop());
  return store;
}

async function operate({ home, data }: ServerProcess, args: string[], env = {}): Promise<string> {
  const { code, stdout, stderr } = await decklog({ HOME: home, ...env }, [...args, '--data', data]);
  if (code !== 0) throw new Error(stderr);
  return stdout;
}

/** A real server's files are searched if DECKLOG_TEST_EVENTSTORE_FILES names their folder. */
function storeHolds({ double }: TestEventStore, canary: string): boolean | undefined {
  const folder = process.env.DECKLOG_TEST_EVENTSTORE_FILES;
  if (double) return double.store.all.some(({ data }) => Buffer.from(data).includes(canary));
  return folder === undefined ? undefined : filesWith(canary, folder).length > 0;
}

it('goes on after a crash at each step', async () => {
  const steps = [
    'erasure-certified',
    'CREATE TRIGGER',
    'VACUUM',
    'wal_checkpoint(',
    'mid-copy',
    'copied',
    'part-erased',
  ];
  const { server, admin } = await start({ nodeFlags: ['--import', resolve('test/erasure/crash-at.js')] });
  for (const step of steps) {
    await server.restart({ CRASH_AT: step });
    const canary = newCanary();
    const id = await reported(admin, canary);
    await until(async () => (await admin.search(canary)).items.length > 0);
    await admin.audit.erase(id).catch(() => undefined);
    await until(
      () =>
        fetch(`${server.url}/healthz`).then(
          () => false,
          () => true,
        ),
      `a crash at ${step}`,
    );
    await server.restart({ CRASH_AT: '' });
    await erased(admin, id);
    expect({ step, files: filesWith(canary, server.data) }).toEqual({ step, files: [] });
  }
  expect((await verified(admin)).erasures).toHaveLength(steps.length);
}, 300_000);

it('is pending until a server and a host that were away have done their part', async () => {
  const model = await ScriptedModel.start();
  cleanUps.push(() => model.stop());
  const store = await eventStore();
  const { server, admin } = await start({ eventStoreUrl: store.url });
  const away = await start({ eventStoreUrl: store.url, flags: ['--no-host'] });
  const host = await HostProcess.start(admin, [server.url], model.url);
  cleanUps.push(() => host.dispose());
  const canary = newCanary();
  const { conversation: id } = await admin.createConversation({
    seat: 'pi',
    workspace: host.name,
    isolation: 'worktree',
  });
  const session = await admin.attach(id);
  await session.takeOver();
  await finishTurn(session, `${model.prompt(say(canary))} ${`${canary} `.repeat(400)}`);
  const pause = hold();
  await session.send(model.prompt(say('Half', pause, ` and then ${canary}`)));
  await pause.reached;
  await until(async () => (await away.admin.getUsageReport()).total.outputTokens > 0);
  const { total } = await admin.getUsageReport();
  // Its read models end in the stream that is to go.
  await away.server.kill();
  host.links[0].sever();
  await until(async () => !(await admin.listHosts())[0].connected);
  pause.release();
  await until(() => host.hasSpooled(canary));
  expect(storeHolds(store, canary)).not.toBe(false);

  await admin.audit.erase(id);
  const pending = async () =>
    (await admin.audit.getErasure(id)).parts.filter(({ state }) => state === 'pending');
  await until(
    async () => (await pending()).length === 2 && (await pending()).every(({ problem }) => problem),
  );
  expect((await pending()).map(({ type }) => type)).toEqual(['server', 'host']);
  expect(await admin.audit.getErasure(id)).toMatchObject({ state: 'pending' });
  expect(storeHolds(store, canary)).not.toBe(true);
  expect(filesWith(canary, server.data)).toEqual([]);
  for (const folder of [away.server.data, host.data]) expect(filesWith(canary, folder)).not.toEqual([]);

  await away.server.restart();
  host.links[0].mend();
  await erased(admin, id);
  const fresh = await start({ eventStoreUrl: store.url });
  const folders = [
    server.data,
    away.server.data,
    fresh.server.data,
    host.data,
    `${host.data}-worktrees`,
    host.workspace,
  ];
  expect(filesWith(canary, ...folders)).toEqual([]);
  expect(storeHolds(store, canary)).not.toBe(true);
  for (const client of [admin, away.admin, fresh.admin]) {
    expect((await client.getUsageReport()).total).toEqual(total);
    expect(await verified(client)).toMatchObject({ erasures: [{ id }] });
  }

  // A server that will never come back is written off, once.
  await fresh.server.stop();
  const [one, another] = [await reported(admin, 'One'), await reported(admin, 'Another')];
  await admin.audit.erase(one);
  const gone = await until(async () =>
    (await admin.audit.getErasure(one)).parts.find(({ problem }) => problem),
  );
  await expect(admin.audit.writeOff(one, 'log')).rejects.toThrow('is away');
  await admin.audit.writeOff(one, gone.id);
  await admin.audit.erase(another);
  await Promise.all([erased(admin, one), erased(admin, another)]);
}, 300_000);

it('outlasts a rebuild, a backup, a move to EventStoreDB and a rollback, and webhooks go on', async () => {
  const config = JSON.stringify({
    webhooks: { chat: { url: `${endpoint.url}/chat`, secretEnv: 'DECKLOG_HOOK' } },
  });
  const { server, admin } = await start({ config, env: { DECKLOG_HOOK: SECRET } });
  const scratch = mkdtempSync(join(tmpdir(), 'decklog-'));
  cleanUps.push(() => rmSync(scratch, { recursive: true }));
  const [canary, later] = [newCanary(), newCanary()];
  const message = { role: 'user', content: `${canary} `.repeat(400) };
  const row = {
    type: 'user',
    uuid: crypto.randomUUID(),
    parentUuid: null,
    sessionId: crypto.randomUUID(),
    timestamp: new Date().toISOString(),
    message,
  };
  writeFileSync(join(scratch, 'history.jsonl'), `${JSON.stringify(row)}\n`);
  const importIt = () =>
    decklog({ HOME: server.home, DECKLOG_URL: server.url, DECKLOG_TOKEN: server.adminToken }, [
      'import',
      '--json',
      join(scratch, 'history.jsonl'),
    ]);
  const [{ conversation }] = JSON.parse((await importIt()).stdout);
  const kept = await reported(admin, later);
  const id = await reported(admin, canary);
  await endpoint.received('/chat', 2);
  await until(async () => (await admin.listWebhooks())[0].waiting === 0);
  await operate(server, ['backup', join(scratch, 'before')]);

  await Promise.all([admin.audit.erase(id), admin.audit.erase(conversation)]);
  expect((await erased(admin, conversation)).certificate.blobs).toBeGreaterThan(0);
  await erased(admin, id);
  expect(await importIt()).toMatchObject({ code: 1, stdout: expect.stringContaining('was erased') });
  const third = await reported(admin, 'Third');
  expect((await endpoint.received('/chat', 3)).map(({ message }) => message.data.subject['id'])).toEqual([
    kept,
    id,
    third,
  ]);

  await server.stop();
  for (const suffix of ['-wal', '-shm']) rmSync(join(server.data, `store/log.db${suffix}`), { force: true });
  cpSync(join(scratch, 'before/store/log.db'), join(server.data, 'store/log.db'));
  expect(await operate(server, ['accept-log', '--yes', '--json'])).toContain('erase-again');
  await server.restart();
  await Promise.all([erased(admin, id), erased(admin, conversation)]);
  expect(filesWith(canary, server.data)).toEqual([]);

  await server.stop();
  await operate(server, ['rebuild']);
  await operate(server, ['backup', join(scratch, 'after')]);
  expect(filesWith(canary, join(scratch, 'after'))).toEqual([]);
  await decklog({ HOME: server.home }, [
    'restore',
    join(scratch, 'after'),
    '--data',
    join(scratch, 'restored/data'),
  ]);
  const restored = await start({ root: join(scratch, 'restored'), env: { DECKLOG_HOOK: SECRET } });
  expect((await verified(restored.admin)).erasures).toHaveLength(2);

  const store = await eventStore();
  await operate(server, ['migrate'], { DECKLOG_EVENTSTORE_URL: store.url });
  await server.restart({ DECKLOG_EVENTSTORE_URL: store.url });
  await expect(admin.report({ id, capability: 'late', title: 'Late' }).complete()).rejects.toThrow(
    'was erased',
  );
  await admin.audit.erase(kept);
  await erased(admin, kept);
  // The embedded log that the move left behind has lost it too.
  expect(filesWith(later, server.data).filter((file) => !file.includes('/lost-'))).toEqual([]);
  expect(storeHolds(store, later)).not.toBe(true);
  expect((await verified(admin)).erasures).toHaveLength(3);
}, 300_000);

describe('with other work about', () => {
  const stage = new Stage({ flags: ['--allow-erasure'] });
  const found = (canary: string) => filesWith(canary, stage.server.data, `${stage.server.data}-worktrees`);
  beforeAll(() => void new Repository(stage.server.workspace, { 'README.md': 'Hello' }));

  it('names forks, a landed commit and a withheld secret, and a fork goes on without its source', async () => {
    const { admin, model } = stage;
    const [canary, secret] = [newCanary(), newCanary()];
    const { conversation: id } = await admin.createConversation({
      seat: 'pi',
      workspace: 'main',
      isolation: 'worktree',
    });
    const prompt = (conversation: string, text: string) =>
      admin.request('POST conversations/:id/prompts', {
        params: { id: conversation },
        body: { text },
        query: { wait: 60 },
      });
    const fork = async (source: string) =>
      (await admin.request('POST conversations/:id/forks', { params: { id: source }, body: {} }))
        .conversation;
    await prompt(id, `${model.prompt(shell('touch made'), say(canary))} ${secret}`);
    const child = await fork(id);
    await prompt(child, model.prompt());
    const grandchild = await fork(child);
    await decklog(environmentOf(stage, admin), ['land', id]);
    await admin.audit.withhold(secret);

    expect((await admin.audit.planErasure(id)).copies.join('\n')).toMatch(
      new RegExp(`${child}[^]*${grandchild}[^]*landed on main[^]*a withheld secret`),
    );
    expect((await admin.audit.planErasure(child)).copies).toContain(
      `the conversation ${id}, which it was forked from`,
    );
    await admin.audit.erase(id);
    await erased(admin, id);
    expect(await prompt(child, model.prompt(shell('touch more'), say('Still here.')))).toMatchObject({
      answer: 'Still here.',
    });
    expect(await admin.checkouts.diff(child)).toContain('more');

    for (const copy of [child, grandchild]) await admin.audit.erase(copy);
    await Promise.all([erased(admin, child), erased(admin, grandchild)]);
    expect(found(canary)).toEqual([]);
  });

  it('ends a task whose check is running, and its worker takes the next', async () => {
    const { admin, model } = stage;
    const canary = newCanary();
    const submit = (checks: string[]) =>
      admin.submitTask({
        title: 'Work',
        prompt: model.prompt(say(payload())),
        seat: 'pi',
        workspace: 'main',
        checks,
      });
    const { id } = await submit([`echo ${canary} > "$HOME/begun"; sleep 600`]);
    await until(() => found(canary).some((file) => file.endsWith('begun')));
    await admin.audit.erase(id);
    await erased(admin, id);
    expect(found(canary)).toEqual([]);

    const next = await submit(['true']);
    await until(async () => (await admin.getTask(next.id)).state === 'completed');
    expect(stage.server.stderr).not.toContain(canary);
    expect(stage.server.stderr.split('\n').filter((line) => line.includes('"level":"error"'))).toEqual([]);
  });
});

it('takes a blob whose event never followed, and leaves one that another stream names too', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'decklog-'));
  const log = new SqliteEventLog(join(folder, 'log.db'));
  cleanUps.push(
    () => rmSync(folder, { recursive: true }),
    () => log.close(),
  );
  const write = (stream: string, data: object, correlation = crypto.randomUUID() as string) => {
    const provenance = { at: '', actor: 'ada', causation: '', correlation };
    return log.append(
      stream,
      NO_STREAM,
      seal(stream, EMPTY_CHAIN, [{ type: 'any', schemaVersion: 1, data }], provenance).events,
    );
  };
  for (const blob of ['own', 'shared', 'theirs', 'gone.imported']) await write(`blob-${blob}`, {});
  await write('blob-orphan', {}, 'gone');
  await write('conversation-gone', { texts: [{ blob: 'own' }, { blob: 'shared' }] });
  await write('conversation-kept', { texts: [{ blob: 'theirs' }, { blob: 'shared' }] });

  const extent = { ids: ['gone'], streams: ['conversation-gone'], conversations: [], task: undefined };
  const { blobs } = await survey(
    log,
    extent,
    { erased: () => undefined } as never,
    new AbortController().signal,
  );
  expect(blobs).toEqual(['blob-own', 'blob-gone.imported', 'blob-orphan']);
});
