// For a machine with no engine, which cannot run `npm run test:box`. It needs docker-compose and caddy on the PATH.
import { mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { get } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DecklogClient } from '../../libs/client/index.js';
import { finishTurn } from '../e2e/scenes.js';
import { EventStoreDouble } from '../support/eventstore/double.js';
import { freePort } from '../support/free-port.js';
import { DUMMY_KEY } from '../support/harnesses.js';
import { ScriptedModel } from '../support/scripted-model.js';
import { until } from '../support/until.js';
import { PlainProcesses } from './plain-processes.js';

describe.each([
  ['docker-compose.yml', ['server']],
  ['docker-compose.cluster.yml', ['server', 'server-2']],
])('%s', (file, servers) => {
  let root: string, model: ScriptedModel, database: EventStoreDouble, box: PlainProcesses;
  let ports: string[], publicUrl: string, firstServer;
  const secret = (volume: string, name: string) =>
    readFileSync(join(box.volume(volume), name), 'utf8').trim();
  const adminOf = (port: string) =>
    new DecklogClient({ url: `http://127.0.0.1:${port}`, token: secret('server', 'admin-token') });
  const isHealthy = async (name: string) => (await fetch(box.services[name].healthcheck.test.at(-1))).ok;

  async function up(name: string, sign: string) {
    const container = box.start(name);
    await until(() => container.output.includes(sign) || container.child.exitCode !== null);
    expect(container.output).toContain(sign);
    return container;
  }

  beforeAll(async () => {
    root = realpathSync(mkdtempSync(join(tmpdir(), 'decklog-compose-')));
    [model, database] = await Promise.all([ScriptedModel.start(), EventStoreDouble.start(3)]);
    ports = await Promise.all([freePort(), freePort(), freePort()]);
    publicUrl = `https://localhost:${ports[2]}`;
    const variables = {
      DECKLOG_PORT: ports[0],
      DECKLOG_SECOND_PORT: ports[1],
      DECKLOG_PUBLIC_URL: `${publicUrl}/`,
      ANTHROPIC_API_KEY: DUMMY_KEY,
      DECKLOG_FORGE_TOKEN: 'a-dummy-forge-token',
      ANTHROPIC_BASE_URL: model.url,
    };
    box = new PlainProcesses(file, root, variables, database.url);
  });
  afterAll(async () => {
    await box?.stop();
    await model.stop();
    database.stop();
    rmSync(root, { recursive: true, force: true });
  });

  it("keeps the log and the server's secrets from the agents, and the model's key from the rest", () => {
    const { host, ...others } = box.services;
    expect(Object.keys(host.networks)).toEqual(['default']);
    expect(host.volumes.map(({ source }) => source)).toEqual(['host', 'worktrees', 'workspace']);
    expect(Object.keys(host.environment).filter((name) => name.startsWith('DECKLOG'))).toEqual([
      'DECKLOG_FORGE_TOKEN',
      'DECKLOG_URL',
    ]);
    expect(JSON.stringify(others)).not.toContain(DUMMY_KEY);
    expect(JSON.stringify(others)).not.toContain('forge-token');
    const nodes = Object.keys(others).filter((name) => name.startsWith('eventstore'));
    expect(nodes).toHaveLength(Number(others.eventstore.environment.EVENTSTORE_CLUSTER_SIZE));
    for (const node of nodes) {
      expect([Object.keys(others[node].networks), others[node].ports]).toEqual([['log'], undefined]);
      for (const server of servers)
        expect(others[server].environment.DECKLOG_EVENTSTORE_URL).toContain(`${node}:2113`);
    }
  });

  it('loosens only what the sandbox needs, and only for the host', () => {
    const { host, ...others } = box.services;
    expect(host).toMatchObject({ cap_drop: ['ALL'] });
    expect(host.security_opt).toEqual([
      'no-new-privileges:true',
      'seccomp=deploy/seccomp.json',
      'apparmor=unconfined',
      'systempaths=unconfined',
    ]);
    expect(JSON.stringify(others)).not.toContain('unconfined');
    expect(JSON.stringify(box.services)).not.toMatch(/privileged|cap_add|\.sock/);
  });

  it('gives `up --wait` a check for each service that stays up', () => {
    const unchecked = Object.keys(box.services).filter((name) => {
      const { healthcheck, build } = box.services[name];
      return healthcheck ? healthcheck.disable : !build;
    });
    expect(unchecked).toEqual(['enrol']);
  });

  it('makes its secrets at the first run, and runs an agent whose history is on the volume', async () => {
    firstServer = await up('server', `${publicUrl}/sign-in`);
    for (const name of servers.slice(1)) await up(name, 'Sign in');
    for (const name of servers) expect(secret(name, 'audit-key.pem')).toBe(secret('server', 'audit-key.pem'));
    await up('enrol', 'was given a token');
    await up('host', 'Joined');
    expect(await isHealthy('host')).toBe(true);

    const admin = adminOf(ports[servers.length - 1]);
    const { conversation } = await admin.createConversation({ seat: 'claude-code', workspace: 'main' });
    const session = await admin.attach(conversation);
    await session.takeOver();
    await finishTurn(session, model.prompt()).finally(() => session.close());
    expect(readdirSync(join(box.volume('host'), 'host/sessions'))).toHaveLength(1);
  });

  it("backs up the server's secrets and the host's histories from their own containers", async () => {
    const backUp = async (name: string) => {
      const run = box.start(name, ['decklog', 'backup', '--json', join(root, `${name}-backup`)]);
      await run.exitCode;
      return JSON.parse(run.output);
    };
    expect(await backUp('server')).toMatchObject({
      events: expect.any(Number),
      keys: ['admin-token', 'audit-key.pem'],
    });
    expect(await backUp('host')).toMatchObject({ events: null, keys: [], nativeSessions: 1 });
  });

  it("keeps the host's token at the next run, and replaces one that was revoked", async () => {
    await up('enrol', 'has its token');
    const [admin, before] = [adminOf(ports[0]), secret('host', 'host-token')];
    const [{ id }] = await admin.listTokens('box');
    await admin.revokeToken('box', id);
    await up('enrol', 'was given a token');
    expect(secret('host', 'host-token')).not.toBe(before);
  });

  it('serves the public address over TLS for as long as one server is up', async () => {
    await up('proxy', 'certificate obtained successfully');
    const ca = secret('certificates', 'caddy/pki/authorities/local/root.crt');
    const headers = { authorization: `Bearer ${secret('server', 'admin-token')}`, origin: publicUrl };
    const statusOf = (path: string) =>
      new Promise((done) =>
        get(publicUrl + path, { ca, headers, family: 4 }, (answer) => done(answer.resume().statusCode)).on(
          'error',
          done,
        ),
      );
    await until(async () => (await statusOf('/api/v1/me')) === 200);
    expect(await statusOf('/peer')).toBe(404);
    expect(await isHealthy('proxy')).toBe(true);
    if (servers.length === 1) return;
    firstServer.child.kill('SIGTERM');
    await firstServer.exitCode;
    for (let request = 0; request < 4; request++) expect(await statusOf('/api/v1/me')).toBe(200);
  });
});
