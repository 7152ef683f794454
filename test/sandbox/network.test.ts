import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { finishTurn } from '../e2e/scenes.js';
import { DUMMY_KEY } from '../support/harnesses.js';
import { say, shell } from '../support/scripted-model.js';
import { ServerProcess } from '../support/server-process.js';
import { said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { validatedClient } from '../support/validated-client.js';
import { scratchFolder, Service, viaProxy } from './machine.js';

describe('a host that is not listed', () => {
  const stage = new Stage({ config: 'seats: {claude-code: {policy: auto}}' });
  const service = new Service();
  const question = (session, other?) =>
    session.until(({ approvals }) => approvals.find(({ id }) => id !== other?.id));
  const inWorkspace = (name) => join(stage.server.workspace, name);

  it('is asked about once for many connections, and again after a denial only with the next prompt', async () => {
    const { session } = await stage.conversation('claude-code');
    const many = shell(`for n in 1 2 3; do ${viaProxy(service.host)} & done; wait`);
    for (const [answer, outcome] of [
      ['deny', /^(.*blocked.*\s*){3}$/],
      ['approve', /^(served){3}$/],
    ]) {
      const sent = await session.resumeAndSend(stage.model.prompt(many, many));
      await session[answer](await question(session));
      await sent.ended;
      expect(said(session, 'tool').slice(-2)).toEqual(Array(2).fill(expect.stringMatching(outcome)));
    }
    expect(service.requests).toHaveLength(6);
  });

  it('is waited for by a program in the background, past the end of its turn and with no turn', async () => {
    const { session } = await stage.conversation('claude-code');
    const other = `localhost:${service.port}`;
    const wait = (file) => `until [ -e ${file} ]; do sleep 0.02; done`;
    const script = `${viaProxy(service.host, '-o first')}; ${viaProxy(other, '-o second')}`;
    const sent = await session.resumeAndSend(
      stage.model.prompt(shell(`(${script}) >/dev/null 2>&1 & ${wait('go')}`)),
    );
    const during = await question(session);
    writeFileSync(inWorkspace('go'), '');
    await sent.ended;
    const after = await question(session, during);
    expect(after.intentDisplay.text).toBe(during.intentDisplay.text);
    await session.approve(after);
    await session.approve(await question(session, after));
    await until(() => existsSync(inWorkspace('second')));
    expect(readFileSync(inWorkspace('first'), 'utf8')).toBe('served');
  });

  it('is no longer asked about after an interrupt', async () => {
    const { session } = await stage.conversation('claude-code');
    const sent = await session.resumeAndSend(stage.model.prompt(shell(viaProxy(service.host))));
    await question(session);
    await session.interrupt();
    await sent.ended;
    await finishTurn(session, stage.model.prompt(say('Still here.')));
    expect(session.state.approvals).toEqual([]);
  });
});

it("sends the model's key over TLS and through the host's own proxy, in no other header and to no other path", async () => {
  const folder = scratchFolder();
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(folder, name));
  const request =
    '-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=model -addext subjectAltName=DNS:model.test';
  execFileSync('openssl', ['req', ...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
  const [seen, tunnels] = [[], []];
  const provider = createHttpsServer(
    { key: readFileSync(key), cert: readFileSync(cert) },
    ({ url, headers }, response) => {
      seen.push([url, headers.host, headers['x-api-key'], headers['x-other']]);
      response.writeHead(401).end(`Refused ${headers['x-api-key']}`);
    },
  );
  const proxy = createHttpServer().on('connect', ({ url }, socket) => {
    tunnels.push(url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket
      .on('error', () => undefined)
      .pipe(connect(provider.address().port, '127.0.0.1').on('error', () => undefined))
      .pipe(socket);
  });
  await Promise.all([provider, proxy].map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
  const call = (path) =>
    `curl -sS --path-as-is -H "x-api-key: $ANTHROPIC_API_KEY" -H "x-other: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL${path}`;
  writeFileSync(
    join(folder, 'harness'),
    `#!/bin/sh\n(${call('/v1/messages')}; ${call('/../admin')}) | tr Q q >&2\n`,
    { mode: 0o755 },
  );
  const server = await ServerProcess.start({
    config: JSON.stringify({ seats: { 'claude-code': { executable: join(folder, 'harness') } } }),
    env: {
      ANTHROPIC_API_KEY: DUMMY_KEY,
      ANTHROPIC_BASE_URL: 'https://model.test/gateway/',
      HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}`,
      NODE_EXTRA_CA_CERTS: cert,
    },
  });
  try {
    const admin = validatedClient({ url: server.url, token: server.adminToken });
    await admin.createConversation({ seat: 'claude-code', workspace: 'main' });
    await until(() => server.stderr.includes('Its last words'));
    expect(server.stderr).toContain('Its last words: Refused [masked]');
    expect(seen).toEqual([
      ['/gateway/v1/messages', 'model.test', DUMMY_KEY, expect.stringContaining('stand-in')],
    ]);
    expect(tunnels).toEqual(['model.test:443']);
  } finally {
    await server.dispose();
    for (const each of [provider, proxy]) each.close();
    rmSync(folder, { recursive: true });
  }
});
