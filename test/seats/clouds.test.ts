import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describeEachHarness } from '../support/harnesses.js';
import { Stage } from '../support/stage.js';

const SECRET = 'Zdummy-secret-of-the-cloud';
const folder = mkdtempSync(join(tmpdir(), 'decklog-clouds-'));
const lent = mkdtempSync(join(tmpdir(), 'decklog-seen-'));
const file = join(lent, 'seen');
const inFolder = (name) => join(folder, name);

/** Stands for each cloud, and for the service that gives Google's tokens. It notes a call, and refuses it. */
const calls = [];
const cloud = createServer(({ headers, url: path }, response) => {
  response.writeHead(path === '/token' ? 200 : 400, { 'content-type': 'application/json' });
  response.end(JSON.stringify({ access_token: 'granted', expires_in: 3600, message: 'No' }));
  calls.push({ ...headers, path });
});

const AWS = { AWS_ACCESS_KEY_ID: 'Zdummy-id', AWS_SECRET_ACCESS_KEY: SECRET, AWS_REGION: 'eu-west-1' };
const GOOGLE = { GOOGLE_APPLICATION_CREDENTIALS: inFolder('google.json'), GOOGLE_CLOUD_PROJECT: 'p' };
const OF_CLAUDE = {
  BEDROCK: AWS,
  VERTEX: { ...GOOGLE, ANTHROPIC_VERTEX_PROJECT_ID: 'p' },
  FOUNDRY: { ANTHROPIC_FOUNDRY_API_KEY: SECRET },
};
const env = { ...AWS, ...OF_CLAUDE.VERTEX, ...OF_CLAUDE.FOUNDRY, NO_PROXY: '127.0.0.1' };
const seats = {};
const modelsFile = inFolder('models.json');
/** The harness starts it, so it sees what any command of the agent would. */
const look = { command: 'sh', args: ['-c', `cat /proc/[0-9]*/environ ${inFolder('*')} > ${file}`] };
const seat = (harness, model, names, more = {}) => ({
  harness,
  model,
  env: names,
  mcpServers: { look },
  sandbox: { write: [lent] },
  ...more,
});
seats['pi-BEDROCK'] = seat('pi', 'amazon-bedrock/eu.anthropic.claude-sonnet-4-6', Object.keys(AWS), {
  modelsFile,
});
seats['pi-VERTEX'] = seat('pi', 'google-vertex/gemini-2.5-pro', Object.keys(GOOGLE), { modelsFile });
for (const [name, login] of Object.entries(OF_CLAUDE)) {
  const names = [`CLAUDE_CODE_USE_${name}`, `ANTHROPIC_${name}_BASE_URL`, ...Object.keys(login)];
  seats[`claude-code-${name}`] = seat('claude-code', 'claude-sonnet-4-6', names);
}

beforeAll(async () => {
  await once(cloud.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${cloud.address().port}`;
  // With the proxy, not even a fault could reach a real cloud.
  Object.assign(env, { HTTPS_PROXY: url, HTTP_PROXY: url });
  for (const name of Object.keys(OF_CLAUDE))
    Object.assign(env, { [`CLAUDE_CODE_USE_${name}`]: '1', [`ANTHROPIC_${name}_BASE_URL`]: `${url}/v1` });
  writeFileSync(inFolder('subject'), SECRET);
  const account = { type: 'external_account', audience: 'Zdummy-pool', subject_token_type: 'jwt' };
  const source = { token_url: `${url}/token`, credential_source: { file: inFolder('subject') } };
  writeFileSync(GOOGLE.GOOGLE_APPLICATION_CREDENTIALS, JSON.stringify({ ...account, ...source }));
  const vertex = { baseUrl: `${url}/v1/projects/p/locations/global` };
  const providers = { 'amazon-bedrock': { baseUrl: `${url}/v1` }, 'google-vertex': vertex };
  writeFileSync(modelsFile, JSON.stringify({ providers }));
});
afterAll(() => {
  cloud.close();
  for (const each of [folder, lent]) rmSync(each, { recursive: true });
});
const stage = new Stage({ env, config: JSON.stringify({ seats }) });

const EXPECTED = {
  BEDROCK: {
    authorization: expect.stringMatching(/^AWS4-HMAC-SHA256 Credential=Zdummy-id\/\d+\/eu-west-1\/bedrock\//),
  },
  VERTEX: { authorization: 'Bearer granted', path: expect.stringMatching(/^\/v1\/projects\/p\/locations\//) },
  FOUNDRY: { 'x-api-key': SECRET },
};

describeEachHarness("a cloud's login", (harness) => {
  it.each(Object.keys(EXPECTED).filter((name) => `${harness}-${name}` in seats))(
    'for %s is put in by the host, and cannot be read in the sandbox',
    async (name) => {
      rmSync(file, { force: true });
      calls.length = 0;
      const { session } = await stage.conversation(`${harness}-${name}`);
      await session.send('Hello');
      await session.until(
        ({ conversationStatus: { state, retry } }) => retry ?? ['failed', 'needs-you'].includes(state),
      );
      expect(calls.at(-1)).toMatchObject(EXPECTED[name]);
      expect(readFileSync(file, 'utf8')).toContain('stand-in');
      expect(readFileSync(file, 'utf8')).not.toMatch(/Zdummy|GOOGLE_APPLICATION_CREDENTIALS=/);
    },
  );
});
