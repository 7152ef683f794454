import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { HostUnderTest, seat } from '../host/host-under-test.js';
import { describeEachHarness, DUMMY_KEY } from '../support/harnesses.js';
import { until } from '../support/until.js';

const TOKEN = 'Zdummy-token-for-the-gateway';

/** A provider that notes how it was asked, and refuses, quoting the credential as some do. */
const calls: IncomingHttpHeaders[] = [];
const provider = createServer(({ method, headers }, response) => {
  if (method === 'POST') calls.push(headers);
  const message = `Refused ${headers.authorization ?? headers['x-api-key'] ?? headers['api-key']}`;
  response.writeHead(400, { 'content-type': 'application/json' });
  response.end(JSON.stringify({ type: 'error', error: { type: 'invalid_request_error', message } }));
});
let url: string, site: HostUnderTest;

beforeAll(async () => {
  await once(provider.listen(0, '127.0.0.1'), 'listening');
  url = `http://127.0.0.1:${(provider.address() as AddressInfo).port}`;
  site = new HostUnderTest(url);
});
afterAll(async () => {
  await site.dispose();
  provider.close();
});

/** The headers that the provider got. The host has an Anthropic key too, which must stay unused. */
async function logIn(
  harness,
  env: Record<string, string>,
  model?: string,
  start = {},
): Promise<IncomingHttpHeaders> {
  // With a subscription's token a harness might call its maker. The proxy keeps that on this machine.
  await site.open([seat(harness, { model, env: Object.keys(env) })], {
    ...env,
    HTTPS_PROXY: url,
    NO_PROXY: '127.0.0.1',
  });
  const observed = JSON.stringify(await (await site.ready(harness, start)).turn('Hello'));
  expect(observed).toMatch(/Refused (Bearer )?\[masked]/);
  expect(observed).not.toContain(TOKEN);
  expect(JSON.stringify(calls)).not.toContain(DUMMY_KEY);
  return calls.splice(0)[0];
}

describeEachHarness('a login', (harness) => {
  it("can be a gateway's bearer token", async () => {
    const headers = await logIn(harness, { ANTHROPIC_AUTH_TOKEN: TOKEN });
    expect(headers.authorization).toBe(`Bearer ${TOKEN}`);
  });

  const subscription = harness === 'pi' ? 'ANTHROPIC_OAUTH_TOKEN' : 'CLAUDE_CODE_OAUTH_TOKEN';

  it("can be a subscription's token, also for a conversation that began with the key", async () => {
    const first = await (await site.open([seat(harness)])).ready(harness);
    const { nativeSession } = first;
    await first.turn('Hello');
    await until(() => site.host.hasNativeSession(harness, nativeSession));
    calls.length = 0;
    const token = `${TOKEN}-sk-ant-oat`;
    const headers = await logIn(harness, { [subscription]: token }, undefined, {
      nativeSession,
      resume: true,
    });
    expect(headers.authorization).toBe(`Bearer ${token}`);
  });

  it("is not replaced by the host's key when it is missing, or is another harness's", async () => {
    const other = harness === 'pi' ? 'CLAUDE_CODE_OAUTH_TOKEN' : 'ANTHROPIC_OAUTH_TOKEN';
    const seats = [[subscription], [other], [other, 'ANTHROPIC_API_KEY']];
    await site.open(
      seats.map((env, index) => seat(harness, { id: `seat-${index}`, env })),
      { [other]: TOKEN },
    );
    expect((await site.host.inventory()).seats.map(({ problem }) => problem)).toEqual([
      `${subscription} is not set.`,
      expect.stringContaining(`does not log in with ${other}`),
      null,
    ]);
  });

  it('is whichever the host has, if the seat names none', async () => {
    await site.open([seat(harness)], { ANTHROPIC_API_KEY: '', [subscription]: TOKEN });
    expect((await site.host.inventory()).seats[0]).toMatchObject({ ready: true, logins: [subscription] });
  });

  if (harness === 'pi') {
    it("can be another provider's key", async () => {
      const env = { AZURE_OPENAI_API_KEY: TOKEN, AZURE_OPENAI_BASE_URL: url };
      expect((await logIn(harness, env, 'azure/gpt-5.4'))['api-key']).toBe(TOKEN);
    });
  }
});
