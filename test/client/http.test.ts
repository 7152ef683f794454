import { text } from 'node:stream/consumers';
import { jsonLines } from '../../libs/client/http/transport.js';
import { DecklogClient, DecklogError } from '../../libs/client/index.js';
import { clientWithDouble } from './with-double.js';

// The client goes into browser bundles, so loading either of these fails this file.
jest.mock('@sinclair/typebox', () => {
  throw new Error('The client loaded TypeBox.');
});
jest.mock('ajv/dist/2020.js', () => {
  throw new Error('The client loaded ajv.');
});

it('keeps ids and cursors as text in an address', async () => {
  const { server, client } = await clientWithDouble();
  server.route = (request, response) => response.end(JSON.stringify(request.url));
  expect(await client.getPage('a/b?c', { cursor: 'x&y' })).toBe(
    '/api/v1/conversations/a%2Fb%3Fc/page?cursor=x%26y',
  );
  await expect(client.revokeGrant('c', '..')).rejects.toMatchObject({ code: 'invalid_input' });
});

it('reaches any route by its name', async () => {
  const { server, client } = await clientWithDouble();
  server.route = async (request, response) =>
    response.end(JSON.stringify([request.method, request.url, await text(request)]));
  expect(
    await client.request('PUT capabilities/:id', { params: { id: 'a:b' }, body: { title: 'T' } }),
  ).toEqual(['PUT', '/api/v1/capabilities/a%3Ab', '{"title":"T"}']);
  const raw = await client.requestRaw('GET audit/log.csv', { query: { actor: 'ann', since: undefined } });
  expect(await raw.text()).toBe('["GET","/api/v1/audit/log.csv?actor=ann",""]');
  await expect(client.request('GET tasks/:id')).rejects.toMatchObject({ code: 'invalid_input' });
});

it("throws the server's error with its code and suggestion", async () => {
  const { server, client } = await clientWithDouble();
  const error = { code: 'conflict', message: 'It exists.', suggestion: 'Pick another id.' };
  server.route = (_request, response) => response.writeHead(409).end(JSON.stringify({ error }));
  const failure = await client.createActor({ id: 'viewer', role: 'guest' }).catch((thrown) => thrown);
  expect(failure).toBeInstanceOf(DecklogError);
  expect(failure).toMatchObject(error);
});

it("names the status of a proxy's error page", async () => {
  const { server, client } = await clientWithDouble();
  server.route = (_request, response) => response.writeHead(502).end('<h1>Bad gateway</h1>');
  await expect(client.me()).rejects.toThrow(/HTTP 502/);
});

it('refuses an address without a scheme', () => {
  expect(() => new DecklogClient({ url: 'localhost:4770' })).toThrow(/not a server address/);
});

it('reads lines that are split at every byte, and reports a torn last one', async () => {
  const bytes = Buffer.from('"😀\u2028"\n2\n{"torn');
  const body = ReadableStream.from([...bytes].map((byte) => Uint8Array.of(byte)));
  const lines = [];
  const reading = async () => {
    for await (const line of jsonLines(new Response(body))) lines.push(line);
  };
  await expect(reading()).rejects.toThrow(/middle of a line/);
  expect(lines).toEqual(['😀\u2028', 2]);
});
