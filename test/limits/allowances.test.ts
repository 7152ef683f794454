import 'reflect-metadata';
import { readFileSync } from 'node:fs';
import { readSettings, VARIABLES } from '../../libs/settings/settings.js';
import { expectRefusal } from '../e2e/scenes.js';
import { configWithStandIn } from '../e2e/stand-in/seats.js';
import { call, created, line, reporting, started } from '../executions/reports.js';
import { Stage, type Person } from '../support/stage.js';
import { until } from '../support/until.js';
import { RawSocket } from '../support/validated-client.js';
import { send } from '../access/tries.js';

const stage = new Stage({
  config: configWithStandIn(),
  nodeFlags: ['--max-old-space-size=128'],
  env: {
    DECKLOG_ADMIN_TOKEN: 'short',
    DECKLOG_MAX_SOCKETS: '5',
    DECKLOG_MAX_SOCKETS_PER_ACTOR: '3',
    DECKLOG_MAX_REQUESTS_PER_SECOND: '1',
    DECKLOG_MAX_FAILED_SIGN_INS_PER_MINUTE: '2',
    DECKLOG_MAX_STORAGE_MIB_PER_ACTOR: '1',
    DECKLOG_MAX_AGENTS_PER_HOST: '2',
  },
});
const STAND_IN = { seat: 'stand-in', workspace: 'main' };
const open = ({ token }: Person, path?: string) => RawSocket.open({ url: stage.server.url, token, path });
const me = (token: string) =>
  fetch(`${stage.server.url}/api/v1/me`, { headers: { authorization: `Bearer ${token}` } });
const untilNoAgentRuns = () => until(async () => (await stage.admin.listHosts())[0]!.agents === 0);
const naming = (setting: string) => ({ suggestion: expect.stringContaining(setting) });

it('documents each setting with its default, and names one that is not a number', () => {
  const rows = readFileSync('docs/configuration.md', 'utf8').split('\n');
  const defaults = readSettings({}, {});
  const limits = Object.entries(VARIABLES).filter(([name]) => name.startsWith('max'));
  expect(limits).not.toEqual([]);
  for (const [name, variable] of limits) {
    const row = rows.find((text) => text.startsWith('|') && text.includes(`\`${variable}\``));
    expect(row).toMatch(new RegExp(`\\| ${defaults[name].toLocaleString('en')}[ ;]`));
    expect(() => readSettings({}, { [variable]: 'many' })).toThrow(variable);
  }
});

it("refuses a socket past an actor's share and past the server's, but never a host's, and frees a closed one's place", async () => {
  const [first, second, host] = await Promise.all([
    stage.person('admin'),
    stage.person('admin'),
    stage.person('host'),
  ]);
  const refusalOf = async ({ token }: Person) => {
    const { status, body } = await send(`${stage.server.url}/ws`, 'WS', { authorization: `Bearer ${token}` });
    return { status, ...JSON.parse(body).error };
  };
  const burst = await Promise.allSettled(
    ['/ws', '/events', '/ws', '/events', '/ws'].map((path) => open(first, path)),
  );
  const sockets = burst.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : []));
  expect(sockets).toHaveLength(3);
  expect(await refusalOf(first)).toMatchObject({ status: 503, code: 'busy', ...naming('SOCKETS_PER_ACTOR') });

  sockets.push(await open(second), await open(second));
  expect(await refusalOf(second)).toMatchObject({ code: 'busy', message: 'The server has 5 sockets open.' });
  sockets.push(await open(host, '/ws/host'));

  for (const socket of sockets) socket.close();
  (await until(() => open(first).catch(() => undefined))).close();
});

it("refuses one person's requests and frames past the rate, for a while, and nobody else's", async () => {
  const [hasty, calm] = await Promise.all([stage.person(), stage.person()]);
  const socket = await open(hasty);
  const answers = await Promise.all(Array.from({ length: 100 }, () => me(hasty.token)));
  expect(answers.filter(({ ok }) => ok).length).toBeGreaterThanOrEqual(9);
  const refused = answers.find(({ status }) => status === 429)!;
  expect(refused.headers.get('retry-after')).toBe('1');
  expect((await refused.json()).error).toMatchObject({
    code: 'rate_limited',
    ...naming('MAX_REQUESTS_PER_SECOND'),
  });

  for (let n = 0; n < 20; n += 1) socket.send('ping', {});
  expect(await socket.next('error')).toMatchObject({ code: 'rate_limited', event: 'ping' });
  expect((await me(calm.token)).status).toBe(200);
  await until(async () => (await me(hasty.token)).ok);
  socket.close();
});

it('runs no more agents than a host may, however many start at once, and resumes one when there is room', async () => {
  const admin = await stage.person('admin');
  const burst = await Promise.allSettled([1, 2, 3, 4].map(() => admin.createConversation(STAND_IN)));
  const ids = burst.flatMap((outcome) =>
    outcome.status === 'fulfilled' ? [outcome.value.conversation] : [],
  );
  expect(ids).toHaveLength(2);
  expect(burst.find(({ status }) => status === 'rejected')).toMatchObject({
    reason: { code: 'busy', ...naming('AGENTS_PER_HOST') },
  });

  const session = await admin.attach(ids[0]!);
  await session.takeOver();
  await session.forceStop();
  await session.until(({ binding }) => binding.state === 'stopped');
  const { conversation: third } = await admin.createConversation(STAND_IN);
  await expectRefusal(session.recover(), 'too-many-agents');
  for (const id of [ids[1]!, third]) await admin.updateConversation(id, { archived: true });
  await untilNoAgentRuns();
  await session.recover();
  await admin.updateConversation(ids[0]!, { archived: true });
  await untilNoAgentRuns();
  admin.close();
});

it('takes no more content from an actor past its storage, also after a restart, and still lets it stop', async () => {
  const [hoarder, other] = await Promise.all([stage.person('admin'), stage.person('admin')]);
  const { conversation } = await hoarder.createConversation(STAND_IN);
  const session = await hoarder.attach(conversation);
  await session.takeOver();
  // Each goes to a blob, and with its base64 takes a third of the allowance.
  const drafts = [];
  for (const letter of 'abc') drafts.push(await session.createDraft(letter.repeat(262_144)));
  await expectRefusal(session.createDraft('more'), 'storage-used-up');
  await session.discardDraft(drafts[0]);
  await session.forceStop();

  const report = ({ token }: Person) =>
    reporting({ url: stage.server.url, token }).send(1, [created, started, line('x')]);
  const usedUp = { status: 422, error: { code: 'refused', ...naming('STORAGE_MIB_PER_ACTOR') } };
  expect(await report(hoarder)).toMatchObject(usedUp);
  hoarder.close();
  await stage.server.restart();
  expect(await report(hoarder)).toMatchObject(usedUp);
  expect((await call({ url: stage.server.url, token: hoarder.token }, '')).status).toBe(200);
  expect((await report(other)).status).toBe(200);
});

it('stops telling an address whether its guesses are right, and keeps out nobody who has a long token', async () => {
  const { token } = await stage.person();
  const statuses = [];
  for (const guess of ['short', 'wrong', 'wrong', 'wrong', 'short', token])
    statuses.push((await me(guess)).status);
  expect(statuses).toEqual([200, 401, 401, 429, 429, 200]);
});
