import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { startEventStore } from '../support/eventstore.js';
import { ServerProcess } from '../support/server-process.js';
import { until } from '../support/until.js';
import { validatedClient } from '../support/validated-client.js';
import { decklog } from '../terminal/command-line.js';
import { Endpoint, SECRET } from './endpoint.js';

const endpoint = new Endpoint();
const env = { DECKLOG_HOOK_SECRET: SECRET };
const hook = (name: string, more = '') =>
  `  ${name}: { url: "${endpoint.url}/${name}", secretEnv: DECKLOG_HOOK_SECRET, ${more} }\n`;
const adminOf = ({ url, adminToken }: ServerProcess) => validatedClient({ url, token: adminToken });
const titlesOf = (deliveries) => deliveries.map(({ message }) => message.data.title);

describe('one server', () => {
  let server: ServerProcess;
  let admin: ReturnType<typeof adminOf>;
  const run = (title: string) => admin.report({ capability: 'build', title });
  const command = (...args: string[]) =>
    decklog({ HOME: server.home, DECKLOG_URL: server.url, DECKLOG_TOKEN: server.adminToken }, args);

  beforeAll(async () => {
    const hooks = [
      hook('private-path', 'titles: true'),
      hook('failures', 'kinds: [failed]'),
      hook('others', 'actors: [somebody-else]'),
    ];
    server = await ServerProcess.start({
      env,
      config: `webhooks:\n${hooks.join('').replace('private-path', 'all')}`,
    });
    admin = adminOf(server);
  });
  afterAll(() => server?.dispose());

  it('signs each message, filters by kind and actor, and sends titles only where asked to', async () => {
    await run('Déploiement ✓').complete();
    const { id } = await run('Broken').fail(new Error('It broke.'));
    expect(titlesOf(await endpoint.received('/private-path', 2))).toEqual(['Déploiement ✓', 'Broken']);
    const [{ message }, ...rest] = await endpoint.received('/failures', 1);
    expect(message).toEqual({
      type: 'execution.failed',
      timestamp: expect.stringMatching(/Z$/),
      data: {
        ...{ kind: 'failed', subject: { type: 'execution', id }, title: null, reason: null, tool: null },
        destination: null,
        status: {
          state: 'failed',
          label: 'Failed',
          reason: 'It reported an error.',
          since: message.timestamp,
          next: ['read-log'],
        },
        ...{ actors: ['admin'], url: `${server.url}/cockpit/executions/${id}` },
      },
    });
    expect([rest, endpoint.at('/others')]).toEqual([[], []]);
    expect(endpoint.deliveries.filter(({ isSigned }) => !isSigned)).toEqual([]);
  });

  it('retries under one id, follows no redirect, shows the problem, and holds up no other webhook', async () => {
    endpoint.statuses['/private-path'] = 307;
    await run('Held').complete();
    await run('Behind it').fail(new Error('It broke.'));
    const [first, second] = await endpoint.received('/private-path', 2, 307);
    expect(second).toEqual({ ...first, isSigned: true });
    expect([first.message.data.title, endpoint.at('/moved')]).toEqual(['Held', []]);
    await endpoint.received('/failures', 2);

    const { code, stdout } = await command('webhooks');
    expect([code, stdout]).toEqual([1, expect.stringMatching(/all +http\S+\d +2 .*HTTP 307/)]);
  });

  it('goes on from its checkpoint after a restart that loses the read models', async () => {
    await server.stop();
    const store = join(server.data, 'store');
    for (const name of readdirSync(store)) if (name.startsWith('read-models')) rmSync(join(store, name));
    delete endpoint.statuses['/private-path'];
    await server.restart();
    await run('Last').fail(new Error('It broke.'));

    const delivered = await endpoint.received('/private-path', 5);
    expect(titlesOf(delivered)).toEqual(['Déploiement ✓', 'Broken', 'Held', 'Behind it', 'Last']);
    expect(delivered[2].id).toBe(endpoint.at('/private-path', 307)[0].id);
    await until(async () => (await admin.listWebhooks()).every(({ waiting }) => waiting === 0));
    expect(endpoint.at('/failures')).toHaveLength(3);
    const { code, stdout } = await command('webhooks', '--json');
    expect([code, JSON.parse(stdout)[0]]).toMatchObject([0, { id: 'all', problem: null }]);
  });

  it('sends no withheld secret in a title', async () => {
    await admin.audit.withhold('QZXKWVJ-PMGYTRB');
    await run('Deploy with QZXKWVJ-PMGYTRB').complete();
    expect(titlesOf(await endpoint.received('/private-path', 6)).at(-1)).toBe('Deploy with [withheld]');
  });

  it('stores neither the address nor the secret, and keeps its status to admins', async () => {
    const store = join(server.data, 'store');
    const files = readdirSync(store).map((name) => readFileSync(join(store, name), 'latin1'));
    const everything = [...files, server.stderr, JSON.stringify(await admin.listWebhooks())].join('');
    expect(everything).toContain('delivery-failed');
    for (const secret of ['private-path', SECRET.slice(6)]) expect(everything).not.toContain(secret);
    const { token } = await admin.createActor({ id: 'member', role: 'member' });
    const asking = validatedClient({ url: server.url, token }).listWebhooks();
    await expect(asking).rejects.toMatchObject({ code: 'forbidden' });
  });
});

it('sends each message once from two servers, and goes on when either stops', async () => {
  const name = `shared-${randomUUID().slice(0, 8)}`;
  const store = await startEventStore();
  const config = `webhooks:\n${hook(name, `titles: true, actors: [${name}]`)}`;
  const servers: ServerProcess[] = [];
  try {
    while (servers.length < 2)
      servers.push(await ServerProcess.start({ env, config, eventStoreUrl: store.url }));
    const { token } = await adminOf(servers[0]).createActor({ id: name, role: 'member' });
    const clients = servers.map(({ url }) => validatedClient({ url, token }));
    const titles = ['0', '1', '2', '3', '4', '5', '6', '7'];
    const finish = (title: string, by: number) =>
      clients[by].report({ capability: 'build', title }).complete();
    await Promise.all(titles.map((title, index) => finish(title, index % 2)));
    await endpoint.received(`/${name}`, titles.length);
    await servers[0].stop();
    await finish('8', 1);
    await until(() => titlesOf(endpoint.at(`/${name}`)).includes('8'));
    expect(titlesOf(endpoint.at(`/${name}`)).sort()).toEqual([...titles, '8']);
  } finally {
    await Promise.all(servers.map((server) => server.dispose()));
    await store.stop();
  }
});
