import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ADAPTERS } from '../../libs/agent-host/harnesses/adapters.js';
import { scrubbedEnv } from '../support/harnesses.js';
import { callTool, say, shell } from '../support/scripted-model.js';
import type { Person } from '../support/stage.js';
import { payload, TaskStage } from '../tasks/task-stage.js';
import { environmentOf, MAIN } from '../terminal/command-line.js';
import { Repository } from '../worktrees/repository.js';

const stage = new TaskStage({ config: 'seats: { claude-code: {} }' });
const PLACE = { seat: 'claude-code', workspace: 'main' };
let person: Person, token: string;

async function connected(transport) {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(transport);
  const call = async (name: string, input = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input });
    if (isError) throw new Error(content[0].text);
    return content[0].text as string;
  };
  return { client, call, json: async (name: string, input = {}) => JSON.parse(await call(name, input)) };
}
const overHttp = (bearer: string) =>
  connected(
    new StreamableHTTPClientTransport(new URL('/mcp', stage.server.url), {
      requestInit: { headers: { authorization: `Bearer ${bearer}` } },
    }),
  );

beforeAll(async () => {
  new Repository(stage.server.workspace, { README: 'Hello' });
  person = await stage.person();
  ({ token } = await person.createToken(person.id, { scope: 'no-approve' }));
});

it("holds a conversation at /mcp as its token's actor, whose run has the kind mcp", async () => {
  const { client, call, json } = await overHttp(token);
  expect((await json('list_places')).seats).toMatchObject([{ id: 'claude-code', ready: true }]);
  const { conversation } = await json('start_conversation', PLACE);
  const id = conversation.slice(0, 8);
  const text = stage.model.prompt(shell('echo walrus > animal'), say('A walrus.'));
  expect(await json('send_prompt', { id, text })).toMatchObject({ state: 'finished', answer: 'A walrus.' });
  expect(await call('read_conversation', { id })).toContain('> A walrus.');
  expect(await call('read_diff', { id })).toContain('+walrus');
  expect((await json('search', { text: 'walrus' })).items).not.toEqual([]);
  expect((await json('list_conversations')).items).toMatchObject([{ conversation }]);
  const [run] = (await json('list_executions')).executions;
  expect(run.actor).toEqual({ kind: 'mcp', peer: person.id });
  expect(await call('read_execution', { id: run.id })).toContain('Turn by');
  expect(await person.getBudget(conversation)).toMatchObject({ limitUsd: 10 });

  const task = { title: 'Unasked', prompt: 'Nothing', checks: ['touch unasked'] };
  await expect(call('submit_task', { ...task, isolation: 'shared' })).rejects.toThrow('cannot approve');
  await expect(call('submit_task', { ...task, kind: 'api' })).rejects.toThrow('cannot approve');
  await expect(call('submit_task', { ...task, land: 'base' })).rejects.toThrow('cannot land');
  const fork = await person.checkouts.fork(conversation, {});
  expect(await person.getBudget(fork.conversation)).toMatchObject({ limitUsd: 10, costUsd: 0 });

  await expect(call('send_prompt', { id })).rejects.toThrow('text');
  await expect((await overHttp((await stage.person()).token)).call('read_diff', { id })).rejects.toThrow(
    'No conversation of yours',
  );
  await expect(overHttp('wrong')).rejects.toMatchObject({ code: 401 });
  await client.close();
});

it('gives the start and the end of a long log, however many events follow its last line', async () => {
  const { client, call } = await overHttp(token);
  const lineOf = (number: number) => `Zeile ${number} ✓`;
  const read = async (lines: number) => {
    const reporter = person.report({ capability: 'build', title: 'Talkative' });
    for (let number = 1; number <= lines; number += 1) reporter.log(lineOf(number), 'stdout');
    for (let current = 1; current <= 1100; current += 1) reporter.progress({ current });
    return call('read_execution', { id: (await reporter.complete()).id });
  };
  const whole = await read(2000);
  expect(whole.split('\n').slice(2, -1)).toEqual(Array.from({ length: 2000 }, (_, at) => lineOf(at + 1)));

  const cut = await read(20_000);
  const [start, end] = cut.split('\n[The middle of the log is left out.]\n');
  expect(start).toMatch(/^{.*"title":"Talkative".*}\n\nZeile 1 ✓\nZeile 2 ✓\n/);
  expect(end.endsWith('Zeile 19999 ✓\nZeile 20000 ✓\n')).toBe(true);
  expect([start.length, end.length, cut.length]).toEqual([29_981, 29_981, 60_000]);
  await client.close();
});

it('as "decklog mcp" has no tool that approves, and says what waits for a person', async () => {
  const env = environmentOf(stage, person);
  const { client, json } = await connected(
    new StdioClientTransport({ command: process.execPath, args: [MAIN, 'mcp'], env }),
  );
  const { tools } = await client.listTools();
  expect(JSON.stringify(tools)).not.toMatch(/\(\?!|"enum":\[[^"]/);
  expect(tools.map(({ name }) => name).join()).not.toMatch(/approv|allow|policy|answer/);
  const { conversation: id } = await json('start_conversation', { ...PLACE, isolation: 'shared' });
  expect(await json('send_prompt', { id, text: stage.model.prompt(shell('touch x')) })).toMatchObject({
    status: { state: 'needs-you' },
    waitsForAPersonToApprove: expect.stringContaining('touch x'),
  });
  expect(await json('interrupt', { id })).toMatchObject({ state: 'idle' });
  expect(await json('wait_for_turn', { id })).toMatchObject({ state: 'failed', reasonCode: 'interrupted' });
  await client.close();
});

it('takes a task from a real Claude Code that is set up as the manual says, and lets it be followed', async () => {
  const home = mkdtempSync(join(tmpdir(), 'decklog-mcp-'));
  const { command: claude } = await ADAPTERS['claude-code'].findEngine(undefined, process.env);
  const env = {
    ...scrubbedEnv(stage.model.url, home),
    CLAUDE: claude,
    DECKLOG_URL: stage.server.url,
    TOKEN: token,
  };
  const work = stage.model.prompt(shell('echo done > handed-over'), say(payload()));
  const prompt = stage.model.prompt(
    callTool('mcp__decklog__submit_task', {
      title: 'Handed over',
      prompt: work,
      checks: ['test -f handed-over'],
    }),
    say('Submitted.'),
  );
  const [setUp] = /^claude mcp add [^]*?(?=```)/m.exec(readFileSync('docs/scripting.md', 'utf8'));
  const script = `claude() { "$CLAUDE" "$@"; }\n${setUp}\nclaude -p "$1" --allowedTools mcp__decklog </dev/null`;
  const { stdout } = await promisify(execFile)('bash', ['-ec', script, 'bash', prompt], {
    env,
    cwd: home,
  }).finally(() => rmSync(home, { recursive: true }));
  expect(stdout).toContain('Submitted.');

  const { client, json } = await overHttp(token);
  const [{ id }] = (await json('list_tasks')).items;
  expect(await json('follow_task', { id })).toMatchObject({
    title: 'Handed over',
    submitter: person.id,
    state: 'completed',
  });
  const withNoGrant = await overHttp((await stage.person()).token);
  expect(await withNoGrant.call('read_diff', { id })).toContain('+done');
  await client.close();
});
