import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DecklogClient, isPerson, WorkerApi } from '../../libs/client/index.js';
import { CAPABILITIES, CLOSE_CODES } from '../../libs/contracts/index.js';
import { keptFile, readKept } from '../compatibility/kept.js';
import { serverOn, type Readings } from '../compatibility/log/readings.js';
import { expectRefusal } from '../e2e/scenes.js';
import { ServerProcess } from '../support/server-process.js';
import { Stage, type Person } from '../support/stage.js';
import { until } from '../support/until.js';
import { RawSocket, validatedClient } from '../support/validated-client.js';
import { decklog, environmentOf } from '../terminal/command-line.js';
import { scanTerminal } from './scan.js';

const IPHONE =
  'Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1';

const stage = new Stage({
  config:
    'workspaces:\n  main:\n    path: .\n    grants: { watcher: viewer, partner: operator, starter: viewer }\n',
});
const command = (person: Person, ...args: string[]) => decklog(environmentOf(stage, person), args);
const codeOf = (link: string) => new URL(link).hash.slice(1);
const me = (headers: Record<string, string>) => fetch(`${stage.server.url}/api/v1/me`, { headers });

/** The cookie that a phone gets for a link, if it gets one. */
async function accept(link: string): Promise<string | undefined> {
  const response = await fetch(new URL('/api/v1/invitations/accept', link), {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'user-agent': IPHONE },
    body: JSON.stringify({ code: codeOf(link) }),
  });
  return response.headers.get('set-cookie')?.split(';')[0];
}

it('prints a link that outlasts previews, and lets exactly one browser in', async () => {
  const { stdout, stderr } = await command(stage.admin, 'invite', 'newcomer', '--role', 'guest');
  const link = stdout.trim();
  const code = codeOf(link);
  expect(stderr).toMatch(/newcomer \(guest\)[^]*DECKLOG_PUBLIC_URL/);

  for (const preview of [link, link.replace('#', '?code='), `${stage.server.url}/sign-in?code=${code}`])
    for (const method of ['HEAD', 'GET'])
      expect((await fetch(preview, { method, redirect: 'manual' })).headers.has('set-cookie')).toBe(false);
  expect((await me({ authorization: `Bearer ${code}` })).status).toBe(401);
  expect(await stage.signedInAs('', '').lookUpInvitation(code)).toEqual({ id: 'newcomer', role: 'guest' });

  const cookies = (await Promise.all([link, link, link].map(accept))).filter(Boolean);
  expect(cookies).toHaveLength(1);
  expect(await (await me({ cookie: cookies[0] })).json()).toEqual({ id: 'newcomer', role: 'guest' });
  expect(await stage.admin.listTokens('newcomer')).toMatchObject([
    { type: 'browser', label: 'Safari on iOS' },
  ]);

  const store = join(stage.server.data, 'store');
  const stored = readdirSync(store).map((name) => readFileSync(join(store, name), 'latin1'));
  expect(stored.join('')).toContain('link-redeemed');
  expect(stored.join('')).not.toContain(code);
});

it('refuses a name that is taken or unusable, and an inviter who is no admin', async () => {
  const member = await stage.person();
  const [taken, unusable, forbidden] = await Promise.all([
    command(stage.admin, 'invite', member.id),
    command(stage.admin, 'invite', 'two words'),
    command(member, 'invite', 'friend'),
  ]);
  expect(taken.stderr).toContain(`decklog devices add --of ${member.id}`);
  expect(unusable.stderr).toContain('letters');
  expect([taken.code, unusable.code, forbidden.code]).toEqual([1, 2, 3]);
});

it('lets an admin take an invitation back, and make another', async () => {
  const { url, expiresAt } = await stage.admin.invite({ id: 'late' });
  const [open] = await stage.admin.listTokens('late');
  expect(open).toMatchObject({ type: 'invitation', expiresAt });
  expect(Date.parse(expiresAt) - Date.parse(open.createdAt)).toBe(7 * 86_400_000);
  await stage.admin.revokeToken('late', open.id);
  expect(await accept(url)).toBeUndefined();
  const again = await command(stage.admin, 'devices', 'add', '--of', 'late', '--json');
  expect(await accept(JSON.parse(again.stdout).url)).toBeDefined();
});

it('adds a phone by its QR code, lists it, and shuts it out', async () => {
  const person = await stage.person('guest');
  const { stdout, stderr } = await command(person, 'devices', 'add');
  expect(scanTerminal(stderr)).toBe(stdout.trim());
  const { createdAt, expiresAt } = (await person.listTokens(person.id)).at(-1);
  expect(Date.parse(expiresAt) - Date.parse(createdAt)).toBe(15 * 60_000);
  const cookie = await accept(stdout.trim());
  const socket = await RawSocket.open({
    url: stage.server.url,
    headers: { cookie, origin: stage.server.url },
  });

  const listing = (await command(person, 'devices')).stdout;
  expect(listing).toMatch(/token .*\(this one\)/);
  const [, phone] = /^(\S+) +browser .*Safari on iOS$/m.exec(listing);
  await expect((await stage.person()).listTokens(person.id)).rejects.toMatchObject({ code: 'forbidden' });
  expect((await command(person, 'devices', 'revoke', phone)).stdout).toBe('Revoked: Safari on iOS\n');
  expect(await socket.closed).toBe(CLOSE_CODES.tokenRevoked);
  expect((await me({ cookie })).status).toBe(401);
  expect(await person.listTokens(person.id)).toMatchObject([{ current: true }]);
});

it("issues a workspace's default grants, which can be revoked and never lessen the creator's", async () => {
  const add = async (id: string) =>
    stage.signedInAs(id, (await stage.admin.createActor({ id, role: 'member' })).token);
  const [starter, watcher] = [await add('starter'), await add('watcher')];
  const { conversation } = await starter.createConversation({ seat: 'claude-code', workspace: 'main' });
  const grants = await starter.listGrants(conversation);
  expect(Object.fromEntries(grants.map(({ actor, capabilities }) => [actor, capabilities]))).toEqual({
    starter: CAPABILITIES,
    watcher: ['observe'],
    partner: CAPABILITIES,
  });
  await expectRefusal((await watcher.attach(conversation)).takeOver(), 'not-granted');
  await (await (await add('partner')).attach(conversation)).takeOver();
  await starter.revokeGrant(conversation, grants.find(({ actor }) => actor === 'watcher').id);
  for (const outsider of [watcher, await stage.person()])
    await expect(outsider.getPage(conversation)).rejects.toMatchObject({ code: 'not_found' });
});

it('lists every way in with its maker, so that revoking the list shuts a person out', async () => {
  const person = await stage.person();
  const link = (await command(person, 'login', '--browser')).stdout.trim();
  await accept((await stage.admin.inviteDevice(person.id)).url);
  await person.createToken(person.id, { label: 'Spare' });
  const listed = await stage.admin.listTokens(person.id);
  expect(listed.map(({ type, madeBy }) => `${type} ${madeBy}`)).toEqual([
    'token admin',
    `invitation ${person.id}`,
    'browser admin',
    `token ${person.id}`,
  ]);
  expect((await command(person, 'devices')).stdout).toMatch(/ admin .* Safari on iOS/);
  for (const { id } of listed) await stage.admin.revokeToken(person.id, id);
  expect((await fetch(link, { redirect: 'manual' })).status).toBe(401);
});

it("ends a token's unused links with it, in anyone's name, and spares the devices that they let in", async () => {
  const [leaver, other] = [await stage.person('admin'), await stage.person()];
  const cookie = await accept((await leaver.inviteDevice(other.id)).url);
  const { url: signIn } = await leaver.createSignInLink();
  const unused = await Promise.all([
    leaver.invite({ id: 'alias' }),
    leaver.inviteDevice(other.id),
    leaver.inviteDevice(leaver.id),
  ]);
  const unrelated = await stage.admin.inviteDevice(leaver.id);
  const [own] = await leaver.listTokens(leaver.id);
  await leaver.revokeToken(leaver.id, own.id);

  expect(await stage.admin.listTokens('alias')).toEqual([]);
  expect((await fetch(signIn, { redirect: 'manual' })).status).toBe(401);
  for (const { url } of unused) expect(await accept(url)).toBeUndefined();
  expect((await me({ cookie })).status).toBe(200);
  expect(await accept(unrelated.url)).toBeDefined();
});

it('gives no task to a worker that was already waiting when its token was revoked', async () => {
  const worker = await stage.person('service');
  const api = new WorkerApi({ url: stage.server.url, token: worker.token });
  const waiting = api
    .claim({ worker: 'test.worker.one', kind: 'api', waitSeconds: 30 })
    .catch((error) => error);
  const [{ id }] = await worker.listTokens(worker.id);
  await stage.admin.revokeToken(worker.id, id);
  const task = await stage.admin.submitTask({ kind: 'api', title: 'Private', prompt: 'For current staff.' });
  expect(await waiting).toBeInstanceOf(Error);
  expect((await stage.admin.getTask(task.id)).attempts).toEqual([]);
});

it('says who made the tokens of a log that version 0.1 wrote', async () => {
  const server = await serverOn(keptFile('0.1.0', 'log.db'));
  try {
    const guest = new DecklogClient({
      url: server.url,
      token: readKept<Readings>('0.1.0', 'readings').guestToken,
    });
    const tokens = await guest.listTokens((await guest.me()).id);
    expect(tokens.find(({ current }) => current)).toMatchObject({ madeBy: 'admin' });
  } finally {
    await server.dispose();
  }
});

it('ends a link that the admin token made when that token is replaced, and no other', async () => {
  const server = await ServerProcess.start({ flags: ['--no-host'] });
  try {
    const admin = validatedClient({ url: server.url, token: server.adminToken });
    const other = validatedClient({
      url: server.url,
      token: (await admin.createActor({ id: 'other', role: 'admin' })).token,
    });
    const links = [await admin.invite({ id: 'first' }), await other.invite({ id: 'second' })];
    const [first, second] = links.map(({ url }) => new URL(url).hash.slice(1));
    await admin.lookUpInvitation(first!);

    await server.restart({ DECKLOG_ADMIN_TOKEN: 'another-admin-token-that-is-long-enough' });
    await expect(other.lookUpInvitation(first!)).rejects.toMatchObject({ code: 'unauthenticated' });
    expect(await other.lookUpInvitation(second!)).toMatchObject({ id: 'second' });
  } finally {
    await server.dispose();
  }
});

it('tells two browsers of one make apart, by name and by when each was last used', async () => {
  const person = await stage.person();
  await accept((await person.inviteDevice(person.id)).url);
  const cookie = await accept((await person.inviteDevice(person.id)).url);
  const before = new Date().toISOString();
  await me({ cookie });
  const browsers = (await person.listTokens(person.id)).filter(({ type }) => type === 'browser');
  expect(browsers).toMatchObject([
    { label: 'Safari on iOS', lastUsedAt: null },
    { label: 'Safari on iOS (2)' },
  ]);
  expect(browsers[1].lastUsedAt >= before).toBe(true);
  expect((await stage.admin.listActors()).filter(isPerson)).toContainEqual({ id: person.id, role: 'member' });
  expect(isPerson({ role: 'service' })).toBe(false);
});

it("keeps a token's last use through a crash, with one event for many requests", async () => {
  const server = await serverOn(keptFile('0.1.0', 'log.db'));
  try {
    const as = (token: string) => new DecklogClient({ url: server.url, token });
    const uses = async () => {
      const found = [];
      for await (const { type, data } of as(server.adminToken).readStream('actor-guest'))
        if (type === 'token-used') found.push(data);
      return found;
    };
    const guest = as(readKept<Readings>('0.1.0', 'readings').guestToken);
    for (let count = 0; count < 20; count += 1) await guest.me();
    await until(async () => (await uses()).length > 0);
    await server.kill();
    await server.restart();
    const [{ token: id, usedAt: lastUsedAt }, ...more] = await uses();
    expect(more).toEqual([]);
    expect(await as(server.adminToken).listTokens('guest')).toMatchObject([{ id, lastUsedAt }]);
  } finally {
    await server.dispose();
  }
});
