import { CLOSE_CODES, MAX_FRAME_BYTES } from '../../libs/contracts/index.js';
import { Stage } from '../support/stage.js';
import { RawSocket, validatedFetch } from '../support/validated-client.js';

const stage = new Stage();
let conversation: string;

beforeAll(async () => {
  ({ conversation } = await stage.admin.createConversation({ seat: 'claude-code', workspace: 'main' }));
});

async function call(method: string, path: string, body?: string | Buffer) {
  const headers = { authorization: `Bearer ${stage.admin.token}`, 'content-type': 'application/json' };
  const response = await validatedFetch(`${stage.server.url}/api/v1${path.replace('ID', conversation)}`, {
    method,
    headers,
    body,
  });
  return { status: response.status, body: await response.json() };
}

describe('over HTTP', () => {
  const grant = (fields: object) =>
    JSON.stringify({
      actor: 'admin',
      capabilities: ['observe'],
      expiresAt: '2999-01-01T00:00:00Z',
      ...fields,
    });

  it.each([
    ['POST', '/actors', '{"id":', 400, 'JSON'],
    ['POST', '/actors', '[]', 400, 'JSON object'],
    ['POST', '/actors', 'null', 400, 'JSON object'],
    ['POST', '/actors', '', 400, 'id is missing'],
    ['POST', '/actors', '{"id":"a b","role":"member"}', 400, 'id must be up to 64 letters'],
    ['POST', '/actors', '{"id":"a","role":"king"}', 400, 'role must be one of'],
    ['POST', '/actors', '{"id":"a","role":"guest","extra":1}', 400, 'extra is not a known field'],
    ['POST', '/actors', `{"id":${'['.repeat(50_000)}${']'.repeat(50_000)}}`, 400, 'nested'],
    ['POST', '/conversations', '{"seat":"none","workspace":"main"}', 404, 'no seat none'],
    ['PATCH', '/conversations/ID', JSON.stringify({ title: 'x'.repeat(201) }), 400, 'title must be text'],
    ['PATCH', '/conversations/ID', '{"title":null}', 400, 'title must be text'],
    ['POST', '/conversations/ID/grants', grant({ expiresAt: '2999-02-30T00:00:00Z' }), 400, 'expiresAt'],
    ['POST', '/conversations/ID/grants', grant({ capabilities: ['rule'] }), 400, 'capabilities'],
    ['POST', '/conversations/ID/grants', grant({ actor: 'nobody' }), 404, 'no such actor'],
    ['GET', '/conversations/ID/page?limit=0', undefined, 400, 'limit'],
    ['GET', '/conversations/ID/page?cursor=yesterday', undefined, 400, 'not a cursor'],
    ['GET', '/conversations/%E0%A4%A', undefined, 400, 'url'],
    ['GET', '/conversations/constructor', undefined, 404, 'no such conversation'],
    ['GET', '/streams/$all', undefined, 404, 'no such stream'],
    ['GET', '/nothing', undefined, 404, '/nothing'],
  ])('answers a bad %s %s with the cause (case %#)', async (method, path, body, status, cause) => {
    const error = {
      code: expect.any(String),
      message: expect.stringContaining(cause),
      correlation_id: expect.any(String),
    };
    expect(await call(method, path, body)).toMatchObject({ status, body: { error } });
  });

  it('refuses a body over the limit, or one that is not UTF-8', async () => {
    expect(await call('POST', '/actors', ' '.repeat(1024 * 1024 + 1))).toMatchObject({
      status: 413,
      body: { error: { code: 'too_large' } },
    });
    expect((await call('PATCH', '/conversations/ID', Buffer.from('{"title":"café"}', 'latin1'))).status).toBe(
      400,
    );
  });

  it('reads a body with a BOM and CRLF, and counts a title in code points', async () => {
    const title = '😀'.repeat(200);
    expect(await call('PATCH', '/conversations/ID', `\uFEFF{\r\n"title": "${title}"\r\n}\r\n`)).toMatchObject(
      { status: 200, body: { title } },
    );
  });
});

describe('over the socket', () => {
  const open = () => RawSocket.open({ url: stage.server.url, token: stage.admin.token });

  it('answers each malformed frame with its cause, and goes on', async () => {
    const socket = await open();
    const target = { conversation, branch: 'main', execution: 'x', controllerGeneration: 1 };
    const request = (command: object) =>
      JSON.stringify({
        event: 'request',
        data: { version: 2, kind: 'clientRequest', id: 'r1', connection: 'c', target, command },
      });
    const cases: [string | Buffer, object][] = [
      ['{"event":', { message: expect.stringContaining('not JSON') }],
      [Buffer.from([0xff, 0x00]), { message: expect.stringContaining('not JSON') }],
      ['null', { message: 'frame must be an object.' }],
      ['{"event":"dance","data":{}}', { event: 'dance', message: expect.stringContaining('frame.event') }],
      ['{"event":"attach"}', { event: 'attach', message: expect.stringContaining('data') }],
      [
        `{"event":"attach","data":${'['.repeat(900)}${']'.repeat(900)}}`,
        { message: 'data must be an object.' },
      ],
      [
        '{"event":"attach","data":{"conversation":"c","after":-1}}',
        { conversation: 'c', message: expect.stringContaining('data.after') },
      ],
      [
        request({ operation: 'levitate' }),
        { id: 'r1', conversation, message: expect.stringContaining('levitate') },
      ],
      [
        request({ operation: 'create-draft', text: 'x'.repeat(262_145) }),
        { id: 'r1', message: expect.stringContaining('data.command.text') },
      ],
    ];
    for (const [frame, expected] of cases) {
      socket.socket.send(frame);
      expect(await socket.next('error')).toMatchObject({ code: 'invalid_input', ...expected });
    }

    socket.socket.send(request({ operation: 'takeover' }));
    expect((await socket.next('reply')).receipt).toMatchObject({
      state: 'rejected',
      reasonCode: 'not-attached',
    });
    socket.send('attach', { conversation });
    expect(await socket.next('attached')).toMatchObject({ conversation });
  });

  it.each([
    ['cursor-future', { after: 1_000_000 }],
    ['cursor-foreign', { streamEpoch: 'another', after: 0 }],
    ['not_found', { connection: 'expired' }],
  ])('answers an attach that cannot resume with %s, and sends no record', async (code, fields) => {
    const socket = await open();
    socket.send('attach', { conversation, ...fields });
    expect(await socket.next('error')).toMatchObject({ code, event: 'attach', conversation });
    expect(socket.log.frames).toHaveLength(1);
  });

  it('closes only the socket that sent a frame over the limit', async () => {
    const [greedy, other] = await Promise.all([open(), open()]);
    greedy.socket.send('x'.repeat(MAX_FRAME_BYTES + 1));
    expect(await greedy.closed).toBe(CLOSE_CODES.frameTooLarge);
    other.send('ping', {});
    expect(await other.next('pong')).toEqual({});
  });
});
