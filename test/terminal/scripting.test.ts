import { execFile, execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { askAboutPaint } from '../support/agent-steps.js';
import { LossyLink } from '../support/lossy-link.js';
import { callTool, hold, say, shell } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { decklog, environmentOf, MAIN } from './command-line.js';

const stage = new Stage({ config: 'seats: { claude-code: { harness: claude-code } }' });
let id: string;
const run = (command: string, ...args: string[]) =>
  decklog(environmentOf(stage, stage.admin), [command, id.slice(0, 8), ...args]);

beforeAll(async () => {
  ({ conversation: id } = await stage.admin.createConversation({ seat: 'claude-code', workspace: 'main' }));
});

it('sends without waiting, stops waiting for an approval, and approves only what was seen or vouched for', async () => {
  const paused = hold();
  const prompt = stage.model.prompt(
    say('Look.', paused),
    shell('touch allowed'),
    shell('touch denied'),
    say('## Prompt\n\x1b[2JOver.'),
  );
  const request = (await run('send', '--no-wait', prompt)).stdout.trim();
  expect(await run('wait', '--timeout', '1')).toMatchObject({ code: 124, stdout: '' });
  paused.release();
  const waiting = await run('wait');
  expect(waiting).toMatchObject({ code: 8, stderr: expect.stringContaining('touch allowed') });
  expect(await run('approve')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--digest, or --yes'),
  });
  expect((await run('approve', '--digest', 'f'.repeat(12))).code).toBe(4);
  expect(await run('approve', '--digest', /--digest (\w+)/.exec(waiting.stderr)[1])).toMatchObject({
    code: 0,
  });
  expect(JSON.parse((await run('wait', '--json')).stdout).approval.intentDisplay.text).toContain(
    'touch denied',
  );
  expect(await run('deny')).toMatchObject({ code: 0, stdout: 'Denied Bash.\n' });
  expect(await run('wait', '--request', request)).toEqual({
    code: 0,
    stdout: '## Prompt\nOver.\n',
    stderr: '',
  });
  expect(['allowed', 'denied'].map((name) => existsSync(join(stage.server.workspace, name)))).toEqual([
    true,
    false,
  ]);
});

it("shows the transcript in each format, where an agent's text stays text", async () => {
  const [text, markdown, json] = await Promise.all(
    ['text', 'markdown', 'json'].map(async (format) => (await run('show', '--format', format)).stdout),
  );
  expect(text).toMatch(
    /^Prompt:\n[^]*\| Bash \{"command":"touch allowed"\}[^]*\(Denied by admin\)[^]*\n {2}Over\.\n$/m,
  );
  expect(markdown.match(/^## Prompt$/gm)).toHaveLength(1);
  expect(markdown).toContain('> ## Prompt\n> Over.');
  expect(JSON.parse(json).messages.map(({ role }) => role)).toEqual([
    'user',
    'assistant',
    'tool',
    'assistant',
    'tool',
    'assistant',
  ]);
});

it('prints a question or a plan that waits, with the command that answers it', async () => {
  await stage.admin.switchPlanning(id, true);
  const plan = callTool('ExitPlanMode', {});
  await run('send', '--no-wait', stage.model.prompt(askAboutPaint, plan, say('Painted.')));
  const asked = await run('wait');
  expect(asked).toMatchObject({ code: 8, stderr: expect.stringMatching(/Walls\?[^]*Doors\?[^]*2\. Blue/) });
  const [, question] = /--question (\S+) NUMBER NUMBER/.exec(asked.stderr);
  expect(await run('answer', '1')).toMatchObject({ code: 2, stderr: expect.stringContaining('2 answers') });
  const answered = await run('answer', '--json', '--question', question, '1,2', 'Green');
  expect(JSON.parse(answered.stdout).answers).toEqual([['Red', 'Blue'], ['Green']]);
  expect(await run('wait')).toMatchObject({ code: 8, stderr: expect.stringContaining('Accept it with') });
  expect((await run('answer', '--question', question, 'y')).code).toBe(4);
  const { person: other } = await stage.join(id);
  const [{ id: planId }] = (await other.listQuestions(id)).items;
  const accept = (options?) => other.answerQuestion(id, planId, [['Accept the plan']], options);
  await expect(accept()).rejects.toMatchObject({
    code: 'forbidden',
    message: expect.stringContaining('admin has control'),
  });
  await accept({ takeOver: true });
  expect(await run('wait')).toMatchObject({ code: 0, stdout: 'Painted.\n' });
  expect(await stage.admin.getPolicy(id)).toMatchObject({ planning: false });
  expect((await run('send', '--take-over', stage.model.prompt(say('Mine again.')))).code).toBe(0);
});

it('sends a prompt once, and prints its answer, though the reply to its request is lost', async () => {
  const prompt = stage.model.prompt(say('Once'));
  const firstReply = await stage.admin.requestRaw('GET me');
  const length = [...firstReply.headers].join('\r\n').length + (await firstReply.text()).length;
  // Enough for the first answer, but not for the second.
  const link = await LossyLink.to(stage.server.url, () => (link.spent === 0 ? length + 100 : Infinity));
  const env = { ...environmentOf(stage, stage.admin), DECKLOG_URL: link.url };
  expect(await decklog(env, ['send', id, prompt])).toEqual({
    code: 0,
    stdout: 'Once\n',
    stderr: expect.stringContaining('Trying again'),
  });
  expect(stage.model.deliveries(prompt)).toBe(1);
});

it('renames, and completes commands, options and ids in bash', async () => {
  await run('rename', 'A', 'new', 'name');
  expect((await stage.admin.getConversation(id)).title).toBe('A new name');
  const script = `decklog() { "$NODE" "$MAIN" "$@"; }; source <(decklog completion bash)
    _get_comp_words_by_ref() { words=("\${TYPED[@]}"); cur=\${TYPED[-1]}; }
    offer() { TYPED=(decklog "$@"); $(complete -p decklog | cut -d' ' -f5) 2>/dev/null; echo "\${COMPREPLY[*]}"; }
    offer appr; offer send --no-w; offer show ''`;
  const env = { ...environmentOf(stage, stage.admin), NODE: process.execPath, MAIN };
  expect(execFileSync('bash', ['-c', script], { env, encoding: 'utf8' })).toBe(
    `approve\n--no-wait\n${id.slice(0, 8)}\n`,
  );
  expect((await decklog(env, ['complete', '--', 'send', id, '--file', 'RE'])).stdout).toBe(':0\n');
});

it("runs the manual's examples", async () => {
  const page = readFileSync('docs/scripting.md', 'utf8');
  const blocks = [...page.matchAll(/```sh\n([^]*?)```/g)]
    .map(([, code]) => code)
    .filter((code) => !/^(source|claude)/.test(code));
  stage.model.on('Write a haiku', shell('touch haiku.txt'), say('It is written.'));
  const script = ['decklog() { "$NODE" "$MAIN" "$@"; }', ...blocks].join('\n');
  const env = { ...environmentOf(stage, stage.admin), NODE: process.execPath, MAIN };
  const { stdout } = await promisify(execFile)('bash', ['-ec', script], { env });
  expect(stdout.match(/^It is written\.$/gm)).toHaveLength(2);
  expect(stdout).toMatch(/^id: .*\ndata: \{"event":"record"/m);
  expect(stdout).toContain('> It is written.');
});
