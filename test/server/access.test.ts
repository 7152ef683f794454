import { request } from 'node:http';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLOSE_CODES } from '../../libs/contracts/index.js';
import { FAR_FUTURE, Stage } from '../support/stage.js';
import { RawSocket, validatedFetch } from '../support/validated-client.js';

const PUBLIC_ROUTES = [
  'get /healthz',
  'get /readyz',
  'get /sign-in',
  'get /events',
  'post /api/v1/invitations/look-up',
  'post /api/v1/invitations/accept',
];
const FOREIGN = { origin: 'https://elsewhere.example' };

const stage = new Stage({
  config: 'seats:\n  claude-code: {}\n  reserved:\n    harness: claude-code\n    users: [somebody-else]\n',
});
const call = (path: string, headers: Record<string, string> = {}, method = 'get') =>
  validatedFetch(stage.server.url + path, { method: method.toUpperCase(), headers, redirect: 'manual' });
const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

async function documentedRoutes(): Promise<{ method: string; path: string; isPublic: boolean }[]> {
  const { paths } = (await (await call('/api/openapi.json')).json()) as { paths: Record<string, object> };
  return Object.entries(paths).flatMap(([pattern, methods]) =>
    Object.keys(methods).map((method) => ({
      method,
      path: pattern.replace(/\{\w+\}/g, 'x'),
      isPublic: PUBLIC_ROUTES.includes(`${method} ${pattern}`),
    })),
  );
}

async function signIn(token: string): Promise<{ link: string; cookie: string; setCookie: string }> {
  const { url } = await stage.signedInAs('', token).createSignInLink();
  const response = await fetch(url, { redirect: 'manual' });
  const setCookie = response.headers.get('set-cookie') ?? '';
  return { link: url, setCookie, cookie: setCookie.split(';')[0]! };
}

it('refuses a missing token and a foreign Origin on every route', async () => {
  const routes = await documentedRoutes();
  expect(routes.length).toBeGreaterThan(20);
  for (const { method, path, isPublic } of routes) {
    const foreign = await call(path, { ...bearer(stage.admin.token), ...FOREIGN }, method);
    expect([method, path, foreign.status]).toEqual([method, path, 403]);
    if (!isPublic) expect([method, path, (await call(path, {}, method)).status]).toEqual([method, path, 401]);
  }
});

it('refuses a missing token and a foreign Origin on an upgrade', async () => {
  const { url } = stage.server;
  expect((await call('/events')).status).toBe(426);
  await expect(RawSocket.open({ url })).rejects.toThrow('401');
  await expect(RawSocket.open({ url, token: 'unknown' })).rejects.toThrow('401');
  await expect(RawSocket.open({ url, token: stage.admin.token, headers: FOREIGN })).rejects.toThrow('403');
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
  const socket = await RawSocket.open({ url: stage.server.url, token });
  await person.revokeToken(person.id, id);
  expect(await socket.closed).toBe(CLOSE_CODES.tokenRevoked);
  expect((await call('/api/v1/me', bearer(token))).status).toBe(401);

  const store = join(stage.server.data, 'store');
  const everything =
    readdirSync(store)
      .map((name) => readFileSync(join(store, name), 'latin1'))
      .join('') + stage.server.stderr;
  expect(everything).toContain(person.id);
  for (const secret of [token, person.token, stage.admin.token]) expect(everything).not.toContain(secret);
});

it('keeps each role to its own routes', async () => {
  const [member, guest] = await Promise.all([stage.person('member'), stage.person('guest')]);
  const forbidden = { code: 'forbidden' };
  await expect(member.createActor({ id: 'promoted', role: 'admin' })).rejects.toMatchObject(forbidden);
  await expect(member.createToken('admin')).rejects.toMatchObject(forbidden);
  await expect(member.readStream(`actor-${member.id}`).next()).rejects.toMatchObject(forbidden);
  await expect(guest.createConversation({ seat: 'claude-code', workspace: 'main' })).rejects.toMatchObject(
    forbidden,
  );
  await expect(stage.admin.createActor({ id: member.id, role: 'guest' })).rejects.toMatchObject({
    code: 'conflict',
  });
});

it('keeps a seat to the users that it lists', async () => {
  const member = await stage.person();
  expect((await member.listSeats()).map(({ id }) => id)).toEqual(['claude-code']);
  await expect(member.createConversation({ seat: 'reserved', workspace: 'main' })).rejects.toMatchObject({
    code: 'not_found',
  });
});

it('hides a conversation from everyone without a grant, and logs what an admin does about that', async () => {
  const { id } = await stage.conversation('claude-code');
  const { admin } = stage;
  for (const stranger of [await stage.person(), admin]) {
    await expect(stranger.getPage(id)).rejects.toMatchObject({ code: 'not_found' });
    await expect(stranger.attach(id)).rejects.toMatchObject({ code: 'not_found' });
    expect((await stranger.listConversations()).items).toEqual([]);
  }
  await admin.createGrant(id, { actor: 'admin', capabilities: ['observe'], expiresAt: FAR_FUTURE });
  expect((await admin.getPage(id)).entries).toEqual([]);

  const lines = [];
  for (const stream of [`conversation-${id}`, 'actor-admin'])
    for await (const line of admin.readStream(stream)) lines.push(line);
  const byAdmin = lines.filter(({ metadata }) => metadata.actor === 'admin');
  expect(byAdmin).toContainEqual(
    expect.objectContaining({ type: 'grant-issued', data: expect.objectContaining({ actor: 'admin' }) }),
  );
  expect(byAdmin).toContainEqual(
    expect.objectContaining({ type: 'raw-stream-read', data: { stream: `conversation-${id}`, after: -1 } }),
  );
});
