import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Submission, Task } from '../../libs/client/index.js';
import { controllerOf } from '../../libs/client/session/state.js';
import { environmentOf } from '../terminal/command-line.js';
import { KEYS, pseudoTerminals } from '../terminal/pseudo-terminal.js';
import { background } from '../support/agent-steps.js';
import { describeEachHarness } from '../support/harnesses.js';
import { fail, hold, say, shell } from '../support/scripted-model.js';
import { until } from '../support/until.js';
import { Repository } from '../worktrees/repository.js';
import { DONE, NightStage } from './night-stage.js';
import { payload } from './task-stage.js';

const guarded = mkdtempSync(join(tmpdir(), 'decklog-guarded-'));
new Repository(guarded, { 'notes.txt': 'old\n' });
afterAll(() => rmSync(guarded, { recursive: true, force: true }));
const stage = new NightStage({
  config: `workspaces:\n  guarded: { path: ${guarded}, users: [ada], landers: [nobody], checks: [ls notes.txt] }\n`,
});
const openTerminal = pseudoTerminals();
const submit = (submission: Partial<Submission>) =>
  stage.submit({ seat: 'pi', workspace: 'main', ...submission }, stage.submitter);
const conversationsOf = ({ attempts }: Task) => new Set(attempts.map(({ conversation }) => conversation));

describe('tasks that come after others', () => {
  it('start from the work of all of them, landed or not', async () => {
    const landed = await submit({ prompt: stage.doing('echo a > a'), checks: ['ls a'], land: 'base' });
    const kept = await submit({ prompt: stage.doing('echo b > b') });
    const after = [landed.id, kept.id];
    const last = await submit({ prompt: stage.doing('cat a b > c'), checks: ['ls c'], after, land: 'base' });
    expect(last.status.reason).toContain('comes after');
    expect(await stage.settled(last.id)).toMatchObject({
      landing: { state: 'landed' },
      change: { files: 1 },
    });
    expect(readFileSync(join(stage.repository.path, 'c'), 'utf8')).toBe('a\nb\n');
    await stage.taskWhen(kept.id, ({ landing }) => landing?.detail?.endsWith(`with task ${last.id}`));
  });

  it('take a whole chain with them when a person lands the last', async () => {
    const chain: string[] = [];
    for (const file of ['one', 'two', 'three'])
      chain.push((await submit({ prompt: stage.doing(`touch ${file}`), after: chain.slice(-1) })).id);
    await stage.settled(chain[2]!);
    const landBy = async ({ token }) =>
      (await stage.decklog(['land', chain[2]!], { DECKLOG_TOKEN: token }).ended).code;
    expect([await landBy(await stage.person()), await landBy(stage.submitter)]).toEqual([4, 0]);
    for (const id of chain) await stage.taskWhen(id, ({ landing }) => landing?.state === 'landed');
  });

  it('fail at once where that work conflicts', async () => {
    const rivals = await Promise.all(
      [1, 2].map((n) => submit({ prompt: stage.doing(`echo ${n} > notes.txt`) })),
    );
    const { id } = await submit({ after: rivals.map((rival) => rival.id) });
    expect(await stage.ended(id)).toMatchObject({
      fence: 1,
      result: {
        status: 'incomplete',
        error: { code: 'work_conflicts', message: expect.stringContaining('notes.txt') },
      },
    });
  });

  it('do not run after a failure or a cancel, and follow a retry', async () => {
    const title = stage.model.prompt(shell('touch second'), DONE);
    const first = await submit({
      title,
      prompt: stage.doing('touch first'),
      checks: ['ls first second'],
      fixRounds: 0,
    });
    const next = await submit({ prompt: stage.model.prompt(DONE), checks: ['ls second'], after: [first.id] });
    const [last, unwanted] = await Promise.all(
      [1, 2].map(() => submit({ prompt: stage.model.prompt(DONE), after: [next.id] })),
    );
    expect(await stage.ended(last!.id)).toMatchObject({
      ...{ state: 'failed', attempts: [], blockedBy: next.id },
      status: { reason: expect.stringContaining(next.id) },
    });
    expect(await stage.inboxItem(last!.id)).toMatchObject({ kind: 'failed', reason: 'prerequisite-failed' });
    await expect(stage.submitter.retryTask(next.id)).rejects.toThrow(first.id);
    await stage.submitter.cancelTask(unwanted!.id);
    expect(await stage.ended((await submit({ after: [unwanted!.id] })).id)).toMatchObject({
      blockedBy: unwanted!.id,
    });

    await stage.submitter.retryTask(first.id);
    await stage.taskWhen(last!.id, ({ state }) => state === 'completed');
    expect(conversationsOf(await stage.ended(first.id)).size).toBe(1);
    expect(stage.model.requestsFor(title).at(-1)!.prompt).toContain('This check failed with exit code 2');
    expect((await stage.ended(unwanted!.id)).state).toBe('cancelled');
    await expect(submit({ after: ['0'.repeat(26)] })).rejects.toThrow('There is no task');
  });
});

it('spends its fix rounds, and starts from nothing when retried afresh', async () => {
  const { command, marker } = stage.checkFor('never', DONE);
  const { id } = await submit({
    prompt: stage.doing('echo x >> count'),
    checks: [command, 'cat count'],
    fixRounds: 2,
  });
  expect((await stage.settled(id)).result).toMatchObject({ error: { code: 'check_failed' } });
  expect(stage.model.deliveries(marker)).toBe(2);
  await stage.submitter.retryTask(id, { afresh: true });
  const task = await stage.ended(id);
  expect([conversationsOf(task).size, task.result!.checks![1]!.output]).toEqual([2, 'x\n']);
});

describe('a landing', () => {
  it("runs the task's checks again on a base that has moved, where the workspace has none", async () => {
    const pause = hold();
    const prompt = stage.model.prompt(shell('touch mine'), say(pause, payload()));
    const { id } = await submit({ prompt, checks: ['ls mine && ! ls theirs'], land: 'base' });
    await pause.reached;
    stage.repository.commit({ theirs: '' });
    pause.release();
    expect(await stage.settled(id)).toMatchObject({ state: 'completed', landing: { state: 'failed' } });
    expect(stage.repository.git('ls-files', 'mine')).toBe('');
  });

  it('waits for a person if the checks prove little, there or in what it builds on', async () => {
    const land = 'base';
    const tampered = await submit({ prompt: stage.doing('rm sum.test.js'), checks: ['ls'], land });
    const tasks = await Promise.all([
      submit({ prompt: stage.doing('touch d'), checks: ['ls d'], after: [tampered.id], land }),
      submit({ prompt: stage.doing('touch e'), checks: ['exit 0'], land }),
      submit({ prompt: stage.doing('echo ls > check.sh'), checks: ['sh check.sh'], land }),
      submit({ prompt: stage.model.prompt(DONE), checks: ['ls'], land }),
    ]);
    const settled = await Promise.all([tampered, ...tasks].map(({ id }) => stage.settled(id)));
    expect(settled.map(({ landing }) => landing)).toEqual([
      { state: 'held', detail: 'It edited or deleted existing tests.' },
      { state: 'held', detail: 'A task that it comes after edited or deleted existing tests.' },
      { state: 'held', detail: 'It has no real check.' },
      { state: 'held', detail: 'It edited its checks.' },
      { state: 'needless', detail: null },
    ]);
    expect(stage.repository.git('ls-files')).toContain('sum.test.js');

    const { id, attempts } = settled[2]!;
    expect(await stage.inboxItem(id)).toMatchObject({ kind: 'approval', status: { label: 'Needs you' } });
    expect(await stage.decklog(['task', 'wait', id]).ended).toMatchObject({ code: 1 });
    const colleague = await stage.person();
    await expect(colleague.landings.discard(attempts[0]!.conversation!)).rejects.toThrow();
    expect(await stage.decklog(['land', id], { DECKLOG_TOKEN: colleague.token }).ended).toMatchObject({
      code: 0,
    });
    await until(async () => (await stage.inboxItem(id))?.kind === 'finished');
    expect((await stage.settled(id)).landing?.state).toBe('landed');

    const { stdout } = await stage.decklog(['task', 'report'], { TZ: 'Asia/Tokyo' }).ended;
    expect(stdout).toMatch(/^\d+ tasks since [\d-]+ 00:00, for \$[\d.]+: Needs you 4, /);
    expect(stdout).toMatch(/Finished · \S+ · 0 files \+0 -0 · nothing to land\n {2}Note: changed nothing\./);
    expect(stdout).toMatch(/Needs you · \S+ · 1 file \+0 -1 · held for a person\n.*existing tests/);
    expect((await stage.admin.listTasks({ since: '2999-01-01T00:00:00+09:00' })).items).toEqual([]);
  });

  it("needs the submitter's right, and its diff the right to use the workspace", async () => {
    const ada = stage.signedInAs('ada', (await stage.admin.createActor({ id: 'ada', role: 'member' })).token);
    const submission = {
      seat: 'pi',
      workspace: 'guarded',
      prompt: stage.doing('echo f > f'),
      land: 'base',
    } as const;
    const [hers, admins] = [await stage.submit(submission, ada), await stage.submit(submission)];
    expect(hers.warnings).toEqual([expect.stringContaining('may not land')]);
    expect((await stage.settled(hers.id)).landing).toEqual({
      state: 'held',
      detail: 'ada may not land in the workspace guarded.',
    });
    expect(
      await stage.decklog(['land', hers.id], { DECKLOG_TOKEN: stage.submitter.token }).ended,
    ).toMatchObject({
      stderr: expect.stringContaining('may not land'),
    });
    expect((await stage.settled(admins.id)).landing?.state).toBe('landed');

    const diffFor = ({ token }) => stage.decklog(['diff', admins.id], { DECKLOG_TOKEN: token }).ended;
    expect(await diffFor(ada)).toMatchObject({ code: 0, stdout: expect.stringContaining('+f') });
    expect(await diffFor(stage.submitter)).toMatchObject({
      stdout: '',
      stderr: expect.stringContaining('may use the workspace'),
    });
  });
});

it('runs tasks at once, but those that share a folder one at a time', async () => {
  const holds = [hold(), hold(), hold()];
  const [own, shared, waiting] = [
    await submit({ prompt: stage.model.prompt(say(holds[0]!, payload())) }),
    await submit({ prompt: stage.model.prompt(say(holds[1]!, payload())), isolation: 'shared' }),
    await submit({ prompt: stage.model.prompt(say(holds[2]!, payload())), isolation: 'shared' }),
  ];
  await Promise.all([holds[0]!.reached, holds[1]!.reached]);
  expect((await stage.admin.getTask(waiting.id)).status).toMatchObject({
    label: 'Queued',
    reason: expect.stringContaining(shared.id),
  });
  for (const one of holds) one.release();
  for (const { id } of [own, shared, waiting]) expect((await stage.ended(id)).state).toBe('completed');
});

describeEachHarness('a task', (seat) => {
  it('repeats no prompt after a kill in the middle of a fix round', async () => {
    const midway = hold();
    const title = stage.model.prompt(shell('touch late'), DONE);
    const { command, marker } = stage.checkFor('late', say('Mending', midway));
    const prompt = stage.doing('touch early');
    const { id } = await submit({ seat, title, prompt, checks: [command, 'ls early'] });
    await midway.reached;
    await stage.server.kill();
    midway.release();
    await stage.server.restart();
    const task = await stage.ended(id);
    expect([task.state, task.fence, conversationsOf(task).size]).toEqual(['completed', 1, 1]);
    expect([prompt, marker].map((text) => stage.model.deliveries(text))).toEqual([1, 1]);
    expect(JSON.stringify(stage.model.requestsFor(title).at(-1)!.body)).toContain(prompt);
  });

  it('takes control back after "Deny and explain"', async () => {
    const { id } = await submit({ seat: `asking-${seat}`, prompt: stage.doing('touch denied') });
    const session = await stage.watch(id);
    await session.until(({ approvals }) => approvals[0]);
    await session.takeOver();
    const explanation = await session.createDraft(
      stage.model.prompt(say(payload({ summary: 'Explained.' }))),
    );
    await session.denyAndExplain(await session.until(({ approvals }) => approvals[0]), explanation);
    expect(await stage.ended(id)).toMatchObject({
      state: 'completed',
      fence: 1,
      result: { summary: 'Explained.' },
    });
  });
});

it('waits past its timeout for a person who keeps control in the terminal', async () => {
  const timeoutSeconds = 20;
  const { id } = await submit({
    seat: 'asking-pi',
    prompt: stage.doing('touch kept'),
    checks: ['ls kept'],
    timeoutSeconds,
  });
  const session = await stage.watch(id);
  const terminal = openTerminal(environmentOf(stage, stage.submitter), ['attach', id]);
  await terminal.shows('Approval needed');
  terminal.type('/takeover', KEYS.enter);
  await terminal.shows('/keep keeps it');
  terminal.type('/keep', KEYS.enter);
  await terminal.shows('the task waits');
  await terminal.shows('y allows');
  terminal.type('y', KEYS.enter);
  await session.until(({ queue }) => queue.length === 0);
  await stage.taskWhen(
    id,
    ({ attempts }) => Date.now() > Date.parse(attempts[0]!.startedAt) + timeoutSeconds * 1100,
  );
  expect(await stage.inboxItem(id)).toMatchObject({ reason: 'control-kept', status: { label: 'Needs you' } });
  expect(controllerOf(session.state)?.actor).toBe(stage.submitter.id);
  terminal.type('/handback', KEYS.enter);
  expect(await stage.ended(id)).toMatchObject({ state: 'completed', fence: 1 });
});

it('rests after an interrupt until it is handed back, and is cancelled by a force-stop', async () => {
  const [first, second] = [hold(), hold()];
  const { id } = await submit({ prompt: stage.model.prompt(say('So', first)) });
  stage.model.on('Your answer could not be read', say('Going on', second));
  const session = await stage.watch(id);
  await first.reached;
  await session.takeOver();
  await session.interrupt();
  await stage.taskWhen(id, ({ keptBy }) => keptBy === stage.submitter.id);
  await stage.submitter.keepControl(session.conversation, false);
  await second.reached;
  await session.takeOver();
  await session.forceStop();
  expect(await stage.ended(id)).toMatchObject({ state: 'cancelled', fence: 1 });
  for (const one of [first, second]) one.release();
});

it('is not held up by a server that its agent leaves running', async () => {
  stage.model.on('Your answer could not be read', DONE);
  const prompt = stage.model.prompt(background('sleep 3600'), say('Done, all good'));
  const { id } = await submit({ seat: 'claude-code', prompt, timeoutSeconds: 80 });
  expect(await stage.ended(id)).toMatchObject({ state: 'completed', fence: 1 });
});

it("takes an approval by command from another worker's attempt", async () => {
  const title = stage.model.prompt(shell('touch approved'), DONE);
  const prompt = stage.model.prompt(fail(400));
  const { id } = await submit({ seat: 'asking-pi', title, prompt, checks: ['ls approved'], maxAttempts: 1 });
  await stage.settled(id);
  await stage.server.restart({ DECKLOG_BUILT_IN_WORKER: 'off' });
  await stage.submitter.retryTask(id);
  const worker = stage.decklog(['worker', '--once']);
  await stage.taskWhen(id, ({ status }) => status.state === 'needs-you');
  const approval = stage.decklog(['approve', id, '--yes'], { DECKLOG_TOKEN: stage.submitter.token });
  expect(await approval.ended).toMatchObject({ code: 0 });
  expect(await stage.ended(id)).toMatchObject({ state: 'completed', fence: 2 });
  await worker.ended;
});
