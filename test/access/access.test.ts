import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { DATA_SCHEMAS } from '../../apps/server/sockets/frame-reader.js';
import { CAPABILITIES, CLOSE_CODES, OPERATIONS, Subscribe } from '../../libs/contracts/index.js';
import { HOST_CALLS } from '../../libs/contracts/link/host-calls.js';
import { HOST_LINK_VERSION, SERVER_CALLS } from '../../libs/contracts/link/server-calls.js';
import { FAR_FUTURE, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { RawSocket, validatedFetch } from '../support/validated-client.js';
import { assemble, PRIVATE, type Cast } from './cast.js';
import { CALLERS, FRAMES, OPERATION_RULES, PROJECTIONS, ROUTES, STATIC_FILES } from './rules.js';
import { aim, send, servedRoutes, verdictOf } from './tries.js';

const FOREIGN = { origin: 'https://elsewhere.example' };
const ON_THE_SOCKET = CALLERS.filter((caller) => caller !== 'host' && caller !== 'auditor');

const stage = new Stage({
  config: 'seats:\n  claude-code: {}\n  reserved:\n    harness: claude-code\n    users: [somebody-else]\n',
  env: { DECKLOG_LOG_LEVEL: 'debug', DECKLOG_MAX_FAILED_SIGN_INS_PER_MINUTE: '1000' },
});
let cast: Cast;
beforeAll(async () => void (cast = await assemble(stage)));

const call = (path: string, headers: Record<string, string> = {}) =>
  validatedFetch(stage.server.url + path, { headers, redirect: 'manual' });
const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
const open = (token: string, path?: string) => RawSocket.open({ url: stage.server.url, token, path });
const sorted = (table: object) => Object.keys(table).sort();

async function signIn(token: string): Promise<{ link: string; cookie: string; setCookie: string }> {
  const { url } = await stage.signedInAs('', token).createSignInLink();
  const response = await fetch(url, { redirect: 'manual' });
  const setCookie = response.headers.get('set-cookie') ?? '';
  return { link: url, setCookie, cookie: setCookie.split(';')[0]! };
}

/** All that a frame is answered with. Frames are handled in order, so a refused one marks the end. */
async function answersTo(socket: RawSocket, event: string, data: object) {
  const from = socket.log.frames.length;
  socket.send(event, data);
  socket.send('end', {});
  while (socket.log.frames.slice(from).every(({ data }) => data.event !== 'end'))
    await once(socket.socket, 'message');
  return socket.log.frames.slice(from).filter(({ data }) => data.event !== 'end');
}

/** It names a run that is not the present one, so that it stops nothing and takes no control. */
function requestFor(operation: string, connection: string) {
  const target = { ...cast.target, execution: 'earlier' };
  const command = { operation, ...OPERATION_RULES[operation]![1] };
  return { version: 2, kind: 'clientRequest', id: randomUUID(), connection, target, command };
}

it('has a rule for every route, socket, frame, operation and projection, and for nothing else', () => {
  const routes = servedRoutes(stage.server.stderr).filter((route) => !STATIC_FILES.test(route));
  expect(routes.sort()).toEqual(sorted(ROUTES));
  expect(sorted(DATA_SCHEMAS)).toEqual(sorted(FRAMES));
  expect([...OPERATIONS].sort()).toEqual(sorted(OPERATION_RULES));
  expect([...Subscribe.properties.projection.enum].sort()).toEqual(sorted(PROJECTIONS));
});

describe('/ws', () => {
  it.each(ON_THE_SOCKET)('answers each frame and projection as the rules say for %s', async (caller) => {
    const { conversation } = cast;
    const socket = await open(cast.people[caller].token);
    const catalogue = { projection: 'catalogue' };
    const data = {
      ...{ attach: { conversation }, request: requestFor('observe', 'x'), detach: { conversation } },
      ...{ subscribe: catalogue, unsubscribe: catalogue, ping: {} },
    };
    expect(sorted(data)).toEqual(sorted(FRAMES));
    for (const event of Object.keys(data)) {
      const last = (await answersTo(socket, event, data[event])).at(-1);
      if (last?.event === 'attached') data.request.connection = last.data.connection;
      const refusal = last?.data.code ?? last?.data.receipt?.reasonCode;
      const verdict = ['not_found', 'not-attached'].includes(refusal) ? 'hidden' : (refusal ?? 'allowed');
      expect([event, verdict]).toEqual([event, FRAMES[event][caller]]);
    }
    for (const [projection, readers] of Object.entries(PROJECTIONS)) {
      const item =
        { executions: cast.execution, tasks: cast.task, hosts: '"seats"' }[projection] ?? conversation;
      const sent = JSON.stringify(await answersTo(socket, 'subscribe', { projection }));
      expect([projection, sent.includes(item)]).toEqual([projection, readers.includes(caller)]);
    }
    expect(JSON.stringify(socket.log.frames).includes(PRIVATE)).toBe(FRAMES.attach[caller] === 'allowed');
  });

  it.each(ON_THE_SOCKET)("refuses %s every operation on the controller's connection", async (caller) => {
    const socket = await open(cast.people[caller].token);
    await answersTo(socket, 'attach', {
      conversation: caller === 'owner' || caller === 'observer' ? cast.conversation : cast.other,
    });
    for (const operation of OPERATIONS) {
      const reply = (await answersTo(socket, 'request', requestFor(operation, cast.connection))).at(-1);
      expect([operation, reply.data.receipt.reasonCode]).toEqual([operation, 'not-attached']);
    }
  });

  it('refuses each operation to a grant that lacks only its capability, and no other', async () => {
    const person = await stage.person('guest');
    const socket = await open(person.token);
    for (const lacking of CAPABILITIES) {
      const capabilities = CAPABILITIES.filter((capability) => capability !== lacking);
      await stage.admin.createGrant(cast.conversation, {
        actor: person.id,
        capabilities,
        expiresAt: FAR_FUTURE,
      });
      const { data } = (await answersTo(socket, 'attach', { conversation: cast.conversation })).at(-1);
      expect(data.code).toBe(lacking === 'observe' ? 'forbidden' : undefined);
      if (lacking === 'observe') continue;
      for (const [operation, [capability, fields]] of Object.entries(OPERATION_RULES)) {
        const answers = await answersTo(socket, 'request', requestFor(operation, data.connection));
        const { reasonCode } = answers.find(({ event }) => event === 'reply').data.receipt;
        const needed = [capability, fields.operationToConfirm].includes(lacking);
        expect([lacking, operation, reasonCode === 'not-granted']).toEqual([lacking, operation, needed]);
      }
    }
  });
});

it.each(ON_THE_SOCKET)('sends %s on /events only the executions that it may see', async (caller) => {
  const socket = await open(cast.people[caller].token, `/events?execution=${cast.execution}`);
  const frames = socket.log.frames as unknown as { type: string; data: { replayed: number } }[];
  const ready = await until(() => frames.find(({ type }) => type === 'stream.ready'));
  const maySee = PROJECTIONS.executions!.includes(caller);
  expect(ready.data.replayed > 0).toBe(maySee);
  if (maySee) await until(() => frames.some(({ type }) => type === 'execution.created'));
});

it("gives a host nothing of another host's, before it has joined and after", async () => {
  const { conversation, execution } = cast.target;
  const [builtIn] = (await (await call('/api/v1/hosts', bearer(stage.admin.token))).json()).items;
  const introduction = {
    id: builtIn.id,
    incarnation: randomUUID(),
    name: 'x',
    inventory: { seats: [], workspaces: [] },
  };
  const lost = {
    conversation,
    execution,
    incarnation: 'x',
    number: 1,
    observation: { type: 'harness-lost', problem: 'x' },
  };
  const rules = {
    observe: [[[lost]], { value: [expect.stringContaining('has no conversation')] }],
    resume: [[[{ conversation, execution }]], { value: [execution] }],
    readAttachment: [['x'], { error: { code: 'not_found' } }],
    leave: [[], { value: null }],
  };
  expect(sorted(SERVER_CALLS)).toEqual(sorted({ ...rules, join: [] }));
  const ask = async ({ socket }: RawSocket, method: string, args: unknown[]) => {
    socket.send(JSON.stringify({ type: 'call', id: 1, method, args }));
    return JSON.parse(String((await once(socket, 'message'))[0]));
  };

  const [stranger, joined] = await Promise.all([1, 2].map(() => open(cast.people.host.token, '/ws/host')));
  expect(await ask(stranger, 'join', [HOST_LINK_VERSION, introduction])).toMatchObject({
    error: { code: 'forbidden' },
  });
  expect(await ask(joined, 'join', [HOST_LINK_VERSION, { ...introduction, id: randomUUID() }])).toMatchObject(
    { value: 1 },
  );
  for (const [method, [args, answer]] of Object.entries(rules)) {
    expect(await ask(stranger, method, args)).toMatchObject({
      error: { message: 'A host must join first.' },
    });
    expect(await ask(joined, method, args)).toMatchObject(answer);
  }
  joined.close();
  expect(cast.people.owner.log.records('binding').at(-1)).toMatchObject({ state: 'active' });
});

it("relays no call to a host without a server's signature, whatever the token", async () => {
  const from = readFileSync(join(stage.server.data, 'store', 'server-id'), 'utf8').trim();
  const { incarnation: to } = await (await call('/peer')).json();
  const { host } = cast.people.owner.log.records('binding').at(-1)!.scope;
  for (const headers of [{}, ...CALLERS.map((caller) => bearer(cast.people[caller].token))]) {
    for (const method of Object.keys(HOST_CALLS)) {
      const relayed = {
        call: { from, to, notAfter: FAR_FUTURE, host, method, args: [] },
        signature: 'A'.repeat(86),
      };
      const { body } = await send(`${stage.server.url}/peer`, 'POST', headers, relayed);
      expect(body).toContain('not a current one from another server');
    }
  }
});

it.each(Object.entries(ROUTES))('answers %s as its rule says', async (route, rule) => {
  const { method, path, body } = aim(route, cast);
  const tryWith = (headers: object) => send(stage.server.url + path, method, headers, body);
  const outsiders = {
    nobody: {},
    revoked: bearer(cast.revoked),
    foreign: { ...bearer(stage.admin.token), ...FOREIGN },
  };
  const everyone = {
    ...outsiders,
    ...Object.fromEntries(CALLERS.map((caller) => [caller, bearer(cast.people[caller].token)])),
  };
  const answers = await Promise.all(
    Object.entries(everyone).map(async ([name, headers]) => [name, await tryWith(headers)] as const),
  );

  const replaced = answers.find(([name]) => name === 'admin' && route === 'POST admin-token');
  if (replaced) stage.admin = stage.signedInAs('admin', JSON.parse(replaced[1].body).token);

  const expected =
    typeof rule === 'string'
      ? Object.fromEntries(Object.keys(everyone).map((name) => [name, 'allowed']))
      : { ...rule, nobody: 'unauthenticated', revoked: 'unauthenticated' };
  const verdicts = Object.fromEntries(answers.map(([name, answer]) => [name, verdictOf(answer)]));
  expect(verdicts).toEqual({ ...expected, foreign: 'forbidden' });

  const told = answers.filter(([, answer]) => answer.body.includes(PRIVATE)).map(([name]) => name);
  const administered = typeof rule !== 'string' && rule.admin === 'allowed' && rule.member !== 'allowed';
  expect([
    'owner',
    'observer',
    ...(administered ? ['admin', ...(rule.auditor === 'allowed' ? ['auditor'] : [])] : []),
  ]).toEqual(expect.arrayContaining(told));
  if (route === 'GET conversations' || route === 'GET conversations/:id/page')
    expect(told).toEqual(['owner', 'observer']);
});

it('trades a link for a cookie once, and takes that cookie only from its own pages', async () => {
  const person = await stage.person();
  const { link, cookie, setCookie } = await signIn(person.token);
  expect(setCookie).toMatch(/HttpOnly.*SameSite=Lax/);
  expect((await fetch(link, { redirect: 'manual' })).headers.get('set-cookie')).toBeNull();
  expect(await (await call('/api/v1/me', { cookie, origin: stage.server.url })).json()).toEqual({
    id: person.id,
    role: 'member',
  });
  expect((await call('/api/v1/me', { cookie, ...FOREIGN })).status).toBe(403);

  const rebound = await new Promise((done) =>
    request(`${stage.server.url}/api/v1/me`, { headers: { cookie, host: 'rebound.example' } }, (response) =>
      done(response.resume().statusCode),
    ).end(),
  );
  expect(rebound).toBe(403);
});

it('does not take the code of a link as a token', async () => {
  const { url } = await stage.admin.createSignInLink();
  expect((await call('/api/v1/me', bearer(new URL(url).searchParams.get('code')!))).status).toBe(401);
});

it('closes the sockets of a revoked token, and keeps no secret in the data folder or the log', async () => {
  const person = await stage.person();
  const { id, token } = await person.createToken(person.id, { label: 'phone' });
  const host = await stage.person('host');
  const sockets = await Promise.all([open(token), open(token, '/events'), open(host.token, '/ws/host')]);
  await person.revokeToken(person.id, id);
  const [first] = await host.listTokens(host.id);
  await host.revokeToken(host.id, first.id);
  for (const socket of sockets) expect(await socket.closed).toBe(CLOSE_CODES.tokenRevoked);
  expect((await call('/api/v1/me', bearer(token))).status).toBe(401);

  const store = join(stage.server.data, 'store');
  const everything =
    readdirSync(store)
      .map((name) => readFileSync(join(store, name), 'latin1'))
      .join('') + stage.server.stderr;
  expect(everything).toContain(person.id);
  for (const secret of [token, person.token, stage.admin.token]) expect(everything).not.toContain(secret);
});

it('keeps a seat to the users that it lists', async () => {
  const member = await stage.person();
  expect((await member.listSeats()).map(({ id }) => id)).toEqual(['claude-code']);
  await expect(member.createConversation({ seat: 'reserved', workspace: 'main' })).rejects.toMatchObject({
    code: 'not_found',
  });
});

it('logs that an admin has granted itself a conversation, or read its stream', async () => {
  const { conversation: id } = cast;
  const admin = await stage.person('admin');
  await admin.createGrant(id, {
    actor: admin.id,
    capabilities: ['observe'],
    expiresAt: FAR_FUTURE,
    reason: 'A test',
  });
  expect(JSON.stringify(await admin.getPage(id))).toContain(PRIVATE);

  const lines = [];
  for (const stream of [`conversation-${id}`, `actor-${admin.id}`])
    for await (const line of admin.readStream(stream)) lines.push(line);
  expect(lines.filter(({ metadata }) => metadata.actor === admin.id)).toMatchObject([
    { type: 'grant-issued', data: { actor: admin.id } },
    { type: 'raw-stream-read', data: { stream: `conversation-${id}`, after: -1 } },
    { type: 'raw-stream-read' },
  ]);
});
