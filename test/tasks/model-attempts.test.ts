import { readFileSync } from 'node:fs';
import { PAYLOAD_CHECK, type Result, type Submission } from '../../libs/contracts/tasks/index.js';
import { DUMMY_KEY } from '../support/harnesses.js';
import { fail, rateLimit, say } from '../support/scripted-model.js';
import { until } from '../support/until.js';
import { ScriptedProvider, type Script } from './scripted-provider.js';
import { payload, TaskStage, type Command } from './task-stage.js';

const stage = new TaskStage({ env: { DECKLOG_BUILT_IN_WORKER: 'off' } });
const provider = new ScriptedProvider();
const schema = JSON.parse(readFileSync('schemas/result-v1.schema.json', 'utf8')).$defs.payload;

async function startWorker(...flags: string[]): Promise<Command> {
  const worker = stage.decklog(['worker', ...flags], {
    ...provider.env,
    DECKLOG_TOKEN: (await stage.service()).token,
  });
  await until(() => worker.output.stderr || worker.child.exitCode !== null);
  return worker;
}

async function resultOf(script: Script, submission: Partial<Submission> = {}): Promise<Result> {
  const { id } = await stage.submit({
    kind: 'api',
    prompt: provider.prompt(script),
    maxAttempts: 1,
    ...submission,
  });
  return (await stage.ended(id)).result!;
}

const ending = (status: string, code: string, words = ''): object => ({
  status,
  error: { code, message: expect.stringContaining(words) },
});

const PROVIDERS = {
  anthropic: {
    request: { max_tokens: 500, output_config: { format: { type: 'json_schema', schema } } },
    finish: 'end_turn',
    priced: 'claude-haiku-4-5',
    costUsd: (12 * 1 + 3 * 5) / 1e6,
    own: [
      [{ content: 'No.', finishReason: 'refusal' }, ending('refused', 'provider_refusal')],
      [{ content: '{', finishReason: 'model_context_window_exceeded' }, ending('incomplete', 'cut_off')],
      [
        { content: payload(), finishReason: 'schema_enforcement_failed' },
        ending('invalid_output', 'unexpected_stop'),
      ],
      [{ content: payload({ status: 'Completed' }) }, { status: 'completed' }],
    ],
  },
  openai: {
    request: {
      max_completion_tokens: 500,
      response_format: { type: 'json_schema', json_schema: { strict: true, schema } },
    },
    finish: 'stop',
    priced: 'gpt-4o',
    costUsd: (12 * 2.5 + 3 * 10) / 1e6,
    own: [
      [{ content: '', finishReason: 'content_filter' }, ending('refused', 'provider_refusal')],
      [
        {
          content: 'I cannot.',
          rewrite: (wire) => wire.replace('"content":"I cannot."', '"refusal":"I cannot."'),
        },
        ending('refused', 'provider_refusal', 'I cannot.'),
      ],
      [
        { content: payload({ status: 'Completed' }) },
        ending('invalid_output', 'invalid_payload', 'payload.status'),
      ],
    ],
  },
} satisfies Record<
  string,
  { request: object; finish: string; priced: string; costUsd: number; own: [Script, object][] }
>;

it.each(Object.entries(PROVIDERS))(
  'gives each answer of %s its own status',
  async (name, { request, finish, own, priced, costUsd }) => {
    const worker = await startWorker(
      '--kind',
      'api',
      '--provider',
      name,
      '--model',
      'asked',
      '--max-tokens',
      '500',
    );

    const usage = { input_tokens: 12, output_tokens: 3, prompt_tokens: 12, completion_tokens: 3 };
    const prompt = provider.prompt({ content: payload(), model: 'served', usage });
    expect(await resultOf('silence', { prompt })).toMatchObject({
      ...{ status: 'completed', summary: 'Did it.', checks: [{ command: PAYLOAD_CHECK, exit: 0 }] },
      model: { provider: name, requested: 'asked', observed: 'served', finish },
      usage: { input_tokens: 12, output_tokens: 3 },
    });
    expect(provider.requestsFor(prompt)).toMatchObject([request]);

    const wordy = provider.prompt({ content: payload({ summary: 'x'.repeat(161) }), model: priced, usage });
    const { task, summary } = await resultOf('silence', { prompt: wordy });
    expect([summary, provider.requestsFor(wordy).length]).toEqual([`${'x'.repeat(159)}…`, 3]);
    expect(JSON.stringify(provider.requestsFor(wordy)[1])).toContain('has 161 characters');
    expect((await stage.admin.getTask(task)).spent).toEqual({
      costUsd: expect.closeTo(3 * costUsd, 9),
      unpricedTokens: 0,
    });
    const dear = { prompt: provider.prompt({ content: 'Sure!', usage }), budget: 1e-5 };
    expect(await resultOf('silence', dear)).toMatchObject(ending('incomplete', 'budget_spent'));
    expect(provider.requestsFor(dear.prompt)).toHaveLength(1);

    for (const { failures } of [rateLimit(2), fail(529, 1)]) {
      const busy = provider.prompt({ content: payload(), failures });
      expect(await resultOf('silence', { prompt: busy })).toMatchObject({ status: 'completed' });
      expect(provider.requestsFor(busy)).toHaveLength(2);
    }

    const cases: [Script, object, Partial<Submission>?][] = [
      ...own,
      [
        { content: payload({ status: 'refused', summary: 'Not mine.' }) },
        ending('refused', 'declined', 'Not mine.'),
      ],
      [
        { content: '{"sta', finishReason: 'length', usage },
        { ...ending('incomplete', 'cut_off'), usage: { output_tokens: 3 } },
      ],
      [{ content: payload() }, ending('incomplete', 'check_failed'), { checks: ['false'] }],
      [{ content: 'Sure!' }, ending('invalid_output', 'invalid_payload', 'not JSON')],
      [
        { content: payload().replace('{', '{"status":"refused",') },
        ending('invalid_output', 'invalid_payload', 'duplicate'),
      ],
      [
        { status: 401, error: { message: `Bad key\n${DUMMY_KEY}` } },
        ending('provider_error', 'http_401', '[masked]'),
      ],
      [
        { content: payload(), rewrite: (wire) => wire.split(/(?<=\n\n)/, 2).join('') },
        ending('provider_error', 'no_answer'),
      ],
      [{ content: payload(), ...rateLimit(3600) }, ending('timed_out', 'timed_out'), { timeoutSeconds: 1 }],
      ['silence', ending('timed_out', 'timed_out'), { timeoutSeconds: 1 }],
    ];
    for (const [script, expected, submission] of cases)
      expect(await resultOf(script, submission)).toMatchObject(expected);

    worker.child.kill('SIGTERM');
    expect(await worker.ended).toMatchObject({ code: 0, stdout: expect.stringContaining(' timed_out: ') });
  },
);

it('cancels a task whose execution is cancelled', async () => {
  const worker = await startWorker('--kind', 'api', '--once', '--json');
  const { id } = await stage.submit({ kind: 'api', prompt: provider.prompt('silence') });
  const { execution } = (await stage.taskWhen(id, ({ attempts }) => attempts[0])).attempts[0]!;
  await until(() => stage.admin.cancelExecution(execution).catch(() => null));

  const { code, stdout } = await worker.ended;
  expect(code).toBe(0);
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toMatchObject([{ event: 'started' }, { task: id, status: 'cancelled' }]);
  expect((await stage.admin.getTask(id)).state).toBe('cancelled');
  expect((await stage.admin.getExecution(execution)).state).toBe('cancelled');
});

describe('the commands', () => {
  const task = (...args: string[]) => stage.decklog(['task', ...args]).ended;

  it('submit from standard input and wait, with a cli worker of its own', async () => {
    const prompt = `\uFEFFFirst line\r\n${stage.model.prompt(say(payload({ summary: 'By hand.' })))}\r\n`;
    const flags = ['--seat', 'claude-code', '--check', 'true', '--wait'];
    const waiting = stage.decklog(['task', 'submit', '-', ...flags], {}, prompt);
    await startWorker('--once');
    const { code, stdout, stderr } = await waiting.ended;
    expect([code, stderr]).toEqual([0, expect.stringContaining('asks for approvals')]);
    expect(stdout).toMatch(/Title +First line\n[^]*Summary +By hand\.\nPassed: true/);
  });

  it('tell by exit code how a task stands', async () => {
    const { id } = JSON.parse((await task('submit', 'Idle', '--json')).stdout);
    const [late, listed, missing, misused] = await Promise.all([
      task('wait', id, '--timeout', '1'),
      task('list', '--state', 'queued'),
      task('show', 'none'),
      task('submit', 'x', '--max-attempts', 'many'),
    ]);
    expect([late.code, missing.code, misused.code]).toEqual([124, 4, 2]);
    expect(listed.stdout).toMatch(new RegExp(`^ID .*\n${id} +Queued .* Idle .*\n$`));

    const [waited, cancelled] = await Promise.all([task('wait', id, '--json'), task('cancel', id)]);
    expect([cancelled.code, waited.code, JSON.parse(waited.stdout).state]).toEqual([0, 6, 'cancelled']);
    const [failed] = (await stage.admin.listTasks({ state: 'failed' })).items;
    expect((await task('wait', failed!.id)).code).toBe(1);
  });

  it('refuse to start a worker that could not work', async () => {
    const member = await stage.person();
    const [keyless, unfit] = await Promise.all([
      stage.decklog(['worker', '--kind', 'api']).ended,
      stage.decklog(['worker'], { DECKLOG_TOKEN: member.token }).ended,
    ]);
    expect(keyless).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('ANTHROPIC_API_KEY is not set'),
    });
    expect(unfit).toMatchObject({ code: 3, stderr: expect.stringContaining('admin, service') });
  });
});
