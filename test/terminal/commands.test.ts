import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fail, hold, say, shell, think } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { CommandRun, decklog, environmentOf, type Environment } from './command-line.js';
import { KEYS, pseudoTerminals } from './pseudo-terminal.js';

const ONE_SEAT = 'seats:\n  coder:\n    harness: claude-code\n';
const open = pseudoTerminals();

describe('the conversation commands', () => {
  const stage = new Stage({ config: ONE_SEAT });
  let env: Environment;
  let id: string;
  const watch = () => stage.admin.attach(id);

  beforeAll(async () => {
    env = environmentOf(stage, stage.admin);
    id = (await decklog(env, ['new', '--title', 'Fix\x1b[2J it'])).stdout.trim();
  });

  it('starts on the only seat and workspace, and lists it', async () => {
    const [table, json] = await Promise.all([decklog(env, ['ls']), decklog(env, ['ls', '--json'])]);
    expect(table.stdout).toMatch(
      new RegExp(`^ID .*\n${id.slice(0, 8)} +Idle +just now +coder +main +Fix it +-\n$`),
    );
    expect(JSON.parse(json.stdout)).toMatchObject([
      { conversation: id, title: 'Fix\x1b[2J it', status: { state: 'idle' } },
    ]);
  });

  it('names the cause of a mistake, with its exit code', async () => {
    const mistakes: [string[], number, string][] = [
      [['ls', '--nonsense'], 2, 'unknown option'],
      [['send', id], 2, 'The prompt is empty'],
      [['send', '', 'hello'], 2, 'id of the conversation is empty'],
      [['send', id, 'hello', '--file', 'absent.txt'], 2, 'absent.txt cannot be attached'],
      [['stop', id, '--force'], 2, 'Add --yes'],
      [['login', 'example.test'], 2, 'not a server address'],
      [['send', id, '- item'], 2, 'put "--" before it'],
      [['archive', id], 2, 'Add --yes'],
      [['task', 'show', 'zz'], 4, 'no task, starts with "zz"'],
      [['diff', 'zz'], 4, 'and no task, starts with "zz"'],
      [['send', 'zz', 'hello'], 4, 'starts with "zz"'],
    ];
    for (const [args, code, cause] of mistakes)
      expect(await decklog(env, args)).toEqual({ code, stdout: '', stderr: expect.stringContaining(cause) });
  });

  it('does not crash on a closed pipe', async () => {
    const run = new CommandRun(env, ['attach', id]);
    run.child.stdout.destroy();
    expect(await run.ended).toMatchObject({ code: 0, stderr: '' });
  });

  it('sends stdin and a file, says that it waits for an approval, and prints only the answer', async () => {
    const file = join(stage.server.home, 'notes.txt');
    writeFileSync(file, 'Some notes.');
    const prompt = stage.model.prompt(
      think('Hm.'),
      say('First this.'),
      shell('touch denied'),
      shell('touch made'),
      say('An\x1b[31mswer.'),
    );
    const run = new CommandRun(env, ['send', id.slice(0, 4), '--file', file], `\ufeff${prompt}\r\nmore\r\n`);
    await until(() => run.stderr.includes('Waiting for an approval of Bash'));
    const session = await watch();
    await session.takeOver();
    await session.deny(await session.until(({ approvals }) => approvals[0]));
    await session.approve(await session.until(({ approvals }) => approvals[0]));

    expect(await run.ended).toMatchObject({ code: 0, stdout: 'Answer.\n' });
    expect(run.stderr).toContain('Denied by admin: Bash touch denied');
    expect(said(session, 'user').at(-1)).toBe(`${prompt}\nmore`);
    expect(stage.model.requestsFor(prompt)[0]?.prompt).toContain('notes.txt');
  });

  it('gives each of several sends at once its own answer', async () => {
    const answers = ['One.', 'Two.', 'Three.'];
    const runs = answers.map((answer) => decklog(env, ['send', id, stage.model.prompt(say(answer))]));
    expect(await Promise.all(runs)).toMatchObject(
      answers.map((answer) => ({ code: 0, stdout: `${answer}\n` })),
    );
  });

  it('takes control from another person only when told to, and reports a failed turn', async () => {
    const { person, session } = await stage.join(id);
    await session.takeOver();
    const prompt = stage.model.prompt(fail(429, 2), fail(400));
    const refused = await decklog(env, ['send', id, prompt]);
    expect(refused).toMatchObject({ code: 3, stderr: expect.stringContaining(`${person.id} has control`) });
    expect(refused.stderr).toContain('--take-over');

    const failed = await decklog(env, ['send', id, prompt, '--take-over', '--json']);
    expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining('Scripted failure 400') });
    expect(JSON.parse(failed.stdout)).toMatchObject({
      state: 'failed',
      reasonCode: 'model-error',
      status: { label: 'Failed' },
    });
    expect(failed.stderr).toMatch(/^Retry 1 of .*limiting the rate.*\n.*refused the request[^{]*$/);
    expect((await decklog(env, ['ls'])).stdout).toMatch(/ Failed .* refused the request/);
    await open(env, ['ls']).shows(/ Failed .* Fix it\n {2}The model's provider refused/);
  });

  it('interrupts a turn, whose sender prints no half answer', async () => {
    const pause = hold();
    const run = new CommandRun(env, ['send', id, stage.model.prompt(say('Half', pause))]);
    await pause.reached;
    expect(await decklog(env, ['stop', id])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^admin interrupted the turn/),
    });
    expect(await run.ended).toMatchObject({ code: 6, stdout: '' });
  });

  it('force-stops after asking, and lists uncertain effects then and on resuming', async () => {
    const session = await watch();
    await session.takeOver();
    await session.send(stage.model.prompt(shell('touch begun; sleep 600')));
    await session.approve(await session.until(({ approvals }) => approvals[0]));
    await until(() => readdirSync(stage.server.workspace).includes('begun'));

    const terminal = open(env, ['stop', id, '--force']);
    await terminal.shows('[y/N]');
    terminal.type('y', KEYS.enter);
    expect(await terminal.exitCode()).toBe(0);
    const effects = /1 tool call may have had.*\n {2}Bash touch begun; sleep 600/;
    expect(terminal.text).toContain('admin force-stopped the agent. Proof: every process');
    expect(terminal.text).toMatch(effects);

    expect(await decklog(env, ['send', id, 'hello'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('decklog resume'),
    });
    const resumed = await decklog(env, ['resume', id, stage.model.prompt(say('Back.'))]);
    expect(resumed).toEqual({ code: 0, stdout: 'Back.\n', stderr: expect.stringMatching(effects) });
  });

  it('resumes without the native session only on --reset', async () => {
    const stopped = await decklog(env, ['stop', id, '--force', '--yes', '--json']);
    expect(JSON.parse(stopped.stdout)).toMatchObject({
      stop: { state: 'stopped' },
      cohortProof: { membershipComplete: true },
    });
    const files = readdirSync(stage.server.data, { recursive: true, encoding: 'utf8' });
    for (const file of files.filter((name) => name.endsWith('.jsonl'))) rmSync(join(stage.server.data, file));

    expect(await decklog(env, ['resume', id])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('--reset'),
    });
    const reset = await decklog(env, ['resume', id, '--reset', '--json']);
    expect(JSON.parse(reset.stdout)).toMatchObject({ binding: { state: 'active' }, turn: null });
  });

  it('archives and restores', async () => {
    expect(await decklog(env, ['archive', id, '--yes'])).toMatchObject({ code: 0 });
    expect((await decklog(env, ['ls', '--archived'])).stdout).toContain(id.slice(0, 8));
    await decklog(env, ['archive', id, '--restore']);
    expect((await decklog(env, ['ls'])).stdout).toContain(id.slice(0, 8));
  });

  it("takes the start of a task's id, also for its diff", async () => {
    execFileSync('git', ['init', '--quiet', stage.server.workspace]);
    const task = await stage.admin.submitTask({
      maxAttempts: 1,
      title: 'Idle',
      prompt: stage.model.prompt(say('Nothing to do.')),
    });
    const start = task.id.slice(0, 12).toLowerCase();
    const ended = await decklog(env, ['task', 'wait', start, '--json']);
    expect(JSON.parse(ended.stdout)).toMatchObject({ id: task.id });
    expect((await decklog(env, ['task', 'ls'])).stdout).toMatch(/ Failed .* Idle +[A-Z].*\.\n$/);
    const { conversation } = JSON.parse(ended.stdout).attempts[0];
    const [ofTask, ofConversation] = await Promise.all(
      [start, conversation].map((name) => decklog(env, ['diff', name, '--json'])),
    );
    expect(ofTask).toEqual({ ...ofConversation, code: 0 });
  });

  it('takes a unique start of an id, and names only the candidates that the caller may see', async () => {
    const submit = () => stage.admin.submitTask({ title: 'Wait', prompt: 'Wait', kind: 'api' });
    const [{ id: first }, { id: second }] = [await submit(), await submit()];
    const shown = await decklog(env, ['task', 'show', '--json', first.slice(0, -1).toLowerCase()]);
    expect(JSON.parse(shown.stdout).id).toBe(first);
    expect(await decklog(env, ['diff', first.slice(0, 4)])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(`any of .*${first}, ${second}`),
    });
    await expect(stage.admin.resolveId(first)).rejects.toThrow('No agent has worked on task');
    const guest = await stage.person('guest');
    for (const start of [first.slice(0, 4), id.slice(0, 8), id, '*', '%'])
      await expect(guest.resolveId(start)).rejects.toMatchObject({ code: 'not_found' });
  });

  it('checks a token, saves it privately, and uses it for its own server alone', async () => {
    const { url } = stage.server;
    const member = await stage.person();
    const laptop = { PATH: env.PATH, HOME: mkdtempSync(join(stage.server.home, 'laptop-')) };
    expect(await decklog(laptop, ['login', url], 'wrong')).toMatchObject({ code: 3 });
    expect(readdirSync(laptop.HOME)).toEqual([]);

    const terminal = open(laptop, ['login', url]);
    await terminal.shows('Token for');
    terminal.type(member.token, KEYS.enter);
    expect(await terminal.exitCode()).toBe(0);
    expect(terminal.raw).toContain(member.id);
    expect(terminal.raw).not.toContain(member.token);
    expect(statSync(join(laptop.HOME, '.config/decklog/login.json')).mode & 0o777).toBe(0o600);

    const link = await decklog(laptop, ['login', '--browser']);
    expect((await fetch(link.stdout.trim(), { redirect: 'manual' })).headers.has('set-cookie')).toBe(true);
    const elsewhere = await decklog({ ...laptop, DECKLOG_URL: stage.model.url }, ['ls']);
    expect(elsewhere).toMatchObject({ code: 3, stderr: expect.stringContaining('There is no token') });
    await decklog(laptop, ['logout']);
    expect(await decklog(laptop, ['ls'])).toMatchObject({ code: 5 });
  });
});

describe('on a host with two seats that cannot prove a stop', () => {
  const stage = new Stage({
    config: `containment: none\n${ONE_SEAT}  reviewer:\n    harness: claude-code\n`,
  });

  it('asks which seat is meant', async () => {
    const { code, stderr } = await decklog(environmentOf(stage, stage.admin), ['new']);
    expect([code, stderr]).toEqual([2, expect.stringContaining('--seat coder or --seat reviewer')]);
  });

  it('calls the stop uncertain, and takes an attestation that it does not call a proof', async () => {
    const { id, owner } = await stage.conversation('coder');
    const env = environmentOf(stage, owner);
    const uncertain = await decklog(env, ['stop', id, '--force', '--yes']);
    expect(uncertain).toMatchObject({
      code: 7,
      stdout: expect.stringContaining('could not be proved'),
      stderr: expect.stringContaining('--attest'),
    });
    const attested = await decklog(env, ['stop', id, '--yes', '--attest', 'ps shows none']);
    expect(attested).toMatchObject({ code: 0, stdout: expect.stringContaining('attested, and not proved') });
  });
});
