import { request } from 'node:http';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { CLOSE_CODES, MAX_FRAME_BYTES, MAX_TEXT_CHARACTERS } from '../../libs/contracts/index.js';
import { configWithStandIn } from '../e2e/stand-in/seats.js';
import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { RawSocket } from '../support/validated-client.js';

const MIB = 1024 * 1024;
const stage = new Stage({ config: configWithStandIn(), nodeFlags: ['--max-old-space-size=128'] });
const open = (token = stage.admin.token) => RawSocket.open({ url: stage.server.url, token });
const many = <T>(count: number, make: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));

async function post(path: string, body: string, token = stage.admin.token) {
  const headers = { authorization: `Bearer ${token}` };
  const response = await fetch(`${stage.server.url}/api/v1/${path}`, { method: 'POST', headers, body });
  return { status: response.status, ...(await response.json()) };
}

afterEach(async () => expect((await fetch(`${stage.server.url}/readyz`)).status).toBe(200));

describe('with a heap of 128 MB', () => {
  it.each([
    ['declares a gigabyte', { 'content-length': 1024 * MIB }, []],
    ['declares no length', {}, [Buffer.alloc(MIB + 1, ' ')]],
  ])('refuses a body that %s, without waiting for its end', async (_name, headers, pieces) => {
    const sending = request(`${stage.server.url}/api/v1/actors`, { method: 'POST', headers });
    const answer = new Promise((resolve, reject) =>
      sending.on('error', reject).on('response', (response) => resolve(json(response))),
    );
    sending.flushHeaders();
    Readable.from(pieces).pipe(sending, { end: false });
    expect(await answer).toMatchObject({
      error: { code: 'too_large', message: 'A body can have 1048576 bytes.' },
    });
    sending.destroy();
  });

  it('takes a body at the limits of size and depth, and names the depth past it', async () => {
    expect((await post('sign-in-links', '{}'.padEnd(MIB))).status).toBe(200);
    const nested = (depth) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`;
    expect((await post('sign-in-links', nested(128))).status).toBe(200);
    expect((await post('sign-in-links', nested(129))).error.message).toContain('more than 128 levels');
  });

  it.each([
    ['deep', `{"a":${'['.repeat(500_000)}${']'.repeat(500_000)}}`],
    ['wide', `{"a":[${'{},'.repeat(340_000)}{}]}`],
  ])('refuses a crowd of %s bodies unparsed', async (_name, body) => {
    const error = { code: 'too_large', message: expect.stringContaining('200000 values') };
    for (const answer of await many(20, () => post('actors', body))) expect(answer).toMatchObject({ error });
  });

  it('parses nothing for a bad token, and outlives a crowd of the widest bodies where none is needed', async () => {
    expect((await post('actors', '{', 'unknown')).status).toBe(401);
    const widest = `{"a":[${'{},'.repeat(99_990)}{}]}`;
    for (const { status } of await many(12, () => post('invitations/look-up', widest)))
      expect(status).toBe(400);
  });

  it('keeps none of the long names that it was asked about', async () => {
    for (let n = 0; n < 130; n += 1) {
      const report = { id: 'none', capability: `${n}`.padEnd(MIB - 100, 'x'), title: '', pid: 1 };
      expect((await post('executions/report', JSON.stringify(report))).status).toBe(400);
    }
  });

  it('refuses headers and an id that are too long', async () => {
    const get = (path, headers = {}) => fetch(`${stage.server.url}/api/v1/${path}`, { headers });
    expect((await get('me', { padding: 'x'.repeat(15 * 1024) })).status).toBe(401);
    expect((await get('me', { padding: 'x'.repeat(16 * 1024) })).status).toBe(431);
    expect(await (await get(`tasks/${'x'.repeat(257)}`)).json()).toMatchObject({
      error: { code: 'invalid_input', message: expect.stringContaining('max param length') },
    });
  });

  it.each([
    ['deep', `${'['.repeat(2_000_000)}${']'.repeat(2_000_000)}`],
    ['wide', `[${'{},'.repeat(1_300_000)}{}]`],
  ])('refuses a crowd of %s frames unparsed, and keeps their sockets', async (_name, padding) => {
    await many(8, async () => {
      const socket = await open();
      socket.socket.send(`{"event":"ping","data":{},"padding":${padding}}`);
      socket.send('ping', {});
      expect(await socket.next('error')).toMatchObject({
        code: 'too_large',
        message: expect.stringContaining('1000 values'),
      });
      await socket.next('pong');
      socket.close();
    });
  });

  it('counts no bracket inside a text, and takes a frame of the full size', async () => {
    const { session } = await stage.conversation('stand-in');
    const text = '\\"[{,'.repeat(MAX_TEXT_CHARACTERS / 8) + '\\';
    expect((await session.createDraft(text)).text === text).toBe(true);
    const socket = await open();
    socket.socket.send('{"event":"ping","data":{}}'.padEnd(MAX_FRAME_BYTES));
    await socket.next('pong');
  });

  it.each([
    ['/ws', 'member', MAX_FRAME_BYTES],
    ['/events', 'member', MAX_FRAME_BYTES],
    ['/ws/host', 'host', 160 * MIB],
  ] as const)('closes %s once a frame says that it is too large', async (path, role, limit) => {
    const { token } = await stage.person(role);
    const { socket, closed } = await RawSocket.open({ url: stage.server.url, path, token });
    // A masked text frame's header with a 64-bit length, and none of its payload.
    const header = Buffer.concat([Buffer.of(0x81, 0xff), Buffer.alloc(12)]);
    header.writeUInt32BE(limit + 1, 6);
    socket['_socket'].write(header);
    expect(await closed).toBe(CLOSE_CODES.frameTooLarge);
  });

  it("drops and logs a harness's line of 100 MB, and the turn goes on", async () => {
    const { session } = await stage.conversation('stand-in');
    const sent = await session.send(`return-repeated 1000000 ${'x'.repeat(100)}`);
    await session.approve(await session.until(({ approvals }) => approvals[0]));
    expect((await sent.ended).state).toBe('finished');
    await until(() => stage.server.stderr.includes('A line from the harness is longer than 67108864 bytes'));
  });

  it('refuses the 101st subscription of a socket', async () => {
    const socket = await open();
    for (let n = 0; n <= 100; n += 1) socket.send('subscribe', { projection: 'catalogue', id: `c${n}` });
    expect(await socket.next('error')).toMatchObject({ code: 'refused', id: 'c100' });
  });
});
