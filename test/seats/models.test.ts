import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { finishTurn, loggedEvents } from '../e2e/scenes.js';
import { describeEachHarness, describeOnHarness } from '../support/harnesses.js';
import { say } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { decklog, environmentOf } from '../terminal/command-line.js';

const [SONNET, OPUS] = ['claude-sonnet-4-6', 'claude-opus-4-6'];
const [KEY, TENANT] = ['Zdummy-key-of-the-local-server', 'Zdummy-tenant-token'];
const folder = mkdtempSync(join(tmpdir(), 'decklog-models-'));
const modelsFile = join(folder, 'models.json');

/** An OpenAI-style server. It has the agent print all that it can find, and then quotes its own key. */
const calls = [];
const local = createServer(async (request, response) => {
  const body = JSON.parse(await text(request));
  calls.push({ headers: request.headers, body });
  const command = `env; cat $PI_CODING_AGENT_DIR/models.json ${modelsFile}`;
  const call = { index: 0, id: 'call_1', function: { name: 'bash', arguments: JSON.stringify({ command }) } };
  const choice =
    body.messages.at(-1).role === 'tool'
      ? { delta: { content: `My key is ${KEY}.` }, finish_reason: 'stop' }
      : { delta: { tool_calls: [call] }, finish_reason: 'tool_calls' };
  const chunk = { choices: [choice], usage: { prompt_tokens: 1000, completion_tokens: 0 } };
  response.setHeader('content-type', 'text/event-stream');
  response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
});
beforeAll(async () => {
  await once(local.listen(0, '127.0.0.1'), 'listening');
  writeFileSync(join(folder, 'key'), `${KEY}\n`);
  const provider = {
    baseUrl: `http://127.0.0.1:${local.address().port}/v1`,
    api: 'openai-completions',
    apiKey: '!cat key',
    headers: { 'X-Tenant': 'team ${TENANT}' },
    models: [
      { id: 'coder:7b', contextWindow: 100_000, cost: { input: 2, output: 0, cacheRead: 0, cacheWrite: 0 } },
    ],
  };
  const unused = { apiKey: '!exit 1' };
  writeFileSync(modelsFile, `\uFEFF// Ours\r\n${JSON.stringify({ providers: { local: provider, unused } })}`);
});
afterAll(() => {
  local.close();
  rmSync(folder, { recursive: true });
});

const permitting = { model: SONNET, models: [OPUS], thinkingLevels: ['off', 'low', 'high'], policy: 'auto' };
const stage = new Stage({
  env: { TENANT },
  config: JSON.stringify({
    seats: {
      pi: permitting,
      'claude-code': permitting,
      mixed: { harness: 'pi', models: [SONNET, 'local/coder:7b'], modelsFile, policy: 'auto' },
    },
  }),
});
const asked = () => {
  const { model, output_config, thinking } = stage.model.requests.at(-1).body;
  return `${model} ${thinking?.type === 'disabled' ? 'off' : output_config?.effort}`;
};
const costs = async (id) =>
  (await loggedEvents(stage, id)).flatMap(({ type, data }) =>
    type === 'usage-measured' ? [[data.model, +data.usage.costUsd.toFixed(6)]] : [],
  );

describeEachHarness('the model of a conversation', (harness) => {
  let id, owner, session;
  beforeAll(async () => {
    owner = await stage.person();
    const flags = ['--seat', harness, '--model', 'opus', '--thinking', 'off'];
    id = (await decklog(environmentOf(stage, owner), ['new', ...flags])).stdout.trim();
    session = await owner.attach(id);
    await session.takeOver();
  });

  it('is chosen at the start, switched later, logged, and priced as itself', async () => {
    await finishTurn(session, 'One');
    expect(asked()).toBe(`${OPUS} off`);
    await owner.switchModel(id, { model: SONNET, thinking: 'low' });
    await finishTurn(session, 'Two');
    expect(asked()).toBe(`${SONNET} low`);

    expect(said(session, 'notice')).toEqual([
      `${owner.id} switched the model from ${OPUS} to ${SONNET}, and the thinking level to low.`,
    ]);
    expect(await costs(id)).toEqual([
      [OPUS, 0.0075],
      [SONNET, 0.0045],
    ]);
    const { items } = await stage.admin.audit.listEntries({ action: 'model-chosen', actor: owner.id });
    expect(items.map(({ detail }) => detail)).toEqual([`${SONNET}, thinking low`, `${OPUS}, thinking off`]);
  });

  it("is one that the seat permits, and the controller's to choose", async () => {
    await expect(owner.switchModel(id, { model: 'haiku' })).rejects.toThrow(
      'does not permit the model haiku',
    );
    await expect(owner.switchModel(id, { model: 'claude' })).rejects.toThrow('could be');
    await expect(owner.switchModel(id, { thinking: 'max' })).rejects.toThrow(
      'does not permit the thinking level',
    );
    const start = { seat: harness, workspace: 'main', model: 'haiku' };
    await expect(owner.createConversation(start)).rejects.toThrow('does not permit');
    await expect(owner.submitTask({ ...start, title: 'A', prompt: 'B' })).rejects.toThrow('does not permit');
    const { person } = await stage.join(id);
    await expect(person.switchModel(id, { model: OPUS })).rejects.toMatchObject({ code: 'forbidden' });
  });

  it('is kept over a resume', async () => {
    await owner.switchModel(id, { model: OPUS, thinking: 'high' });
    await session.forceStop();
    await session.recover();
    await finishTurn(session, 'Three');
    expect(asked()).toBe(`${OPUS} high`);
  });

  it('says how full its context is, also right after a compaction', async () => {
    await finishTurn(session, stage.model.prompt(say('filler '.repeat(15_000))));
    await finishTurn(session, 'Four');
    const { context } = await owner.getModel(id);
    expect(context.tokens).toBeGreaterThanOrEqual(1000);
    await owner.compact(id);
    const after = (await owner.getModel(id)).context;
    expect(after.window).toBe(context.window);
    const types = (await loggedEvents(stage, id)).map(({ type }) => type);
    expect(types.lastIndexOf('context-measured')).toBeGreaterThan(types.lastIndexOf('compaction-requested'));
    expect((await decklog(environmentOf(stage, owner), ['model', id])).stdout).toMatch(/is \d+% full/);
  });
});

describeOnHarness('claude-code', 'a task', (harness) => {
  it('runs on the model that it names', async () => {
    const prompt = stage.model.prompt(say('Done.'));
    const task = await stage.admin.submitTask({
      title: 'A',
      prompt,
      seat: harness,
      model: 'opus',
      thinking: 'low',
    });
    expect(task).toMatchObject({ model: OPUS, thinking: 'low' });
    await until(() => stage.model.requestsFor(prompt).length > 0);
    expect(stage.model.requestsFor(prompt)[0].body).toMatchObject({
      model: OPUS,
      output_config: { effort: 'low' },
    });
  });
});

describeEachHarness(
  'a provider of models.json',
  () =>
    it('is reached with a key that a command gives, which stays out of the sandbox and the log', async () => {
      const { id, owner, session } = await stage.conversation('mixed');
      await finishTurn(session, 'One');
      await owner.switchModel(id, { model: 'coder' });
      await finishTurn(session, 'Two');

      expect(calls[0].headers).toMatchObject({
        authorization: `Bearer ${KEY}`,
        'x-tenant': `team ${TENANT}`,
      });
      const seen = calls[1].body.messages.at(-1).content;
      expect(seen).toContain('"apiKey":"$MODELS_JSON_1"');
      expect([KEY, TENANT, 'cat key'].filter((secret) => seen.includes(secret))).toEqual([]);
      expect(said(session, 'assistant').at(-1)).toBe('My key is [masked].');
      expect((await costs(id)).at(-1)).toEqual(['coder:7b', 0.002]);
      expect((await owner.getModel(id)).context).toEqual({ tokens: 1000, window: 100_000 });
      expect((await decklog(environmentOf(stage, owner), ['doctor'])).stdout).toContain(
        'logs in with ANTHROPIC_API_KEY and models.json',
      );
    }),
  ['pi'],
);
