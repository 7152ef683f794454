import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { statusLabelOf, type Session } from '../../libs/client/index.js';
import { describeOnHarness } from '../support/harnesses.js';
import { fail, hold, say, shell } from '../support/scripted-model.js';
import { FAR_FUTURE, type Person } from '../support/stage.js';
import { until } from '../support/until.js';
import { payload, TaskStage } from './task-stage.js';

const config = `
seats:
  pi: { harness: pi, policy: { allow: ['touch *'] } }
  claude-code: { harness: claude-code, policy: { allow: ['touch *'] } }
`;
const stage = new TaskStage({ config, env: { DECKLOG_TASK_LEASE_SECONDS: '120' } });
let submitter: Person;

beforeAll(async () => {
  submitter = await stage.person();
});

async function watch(id: string): Promise<Session> {
  const { attempts } = await stage.taskWhen(id, (task) => task.attempts[0]?.conversation);
  return until(() => submitter.attach(attempts[0]!.conversation!).catch(() => null));
}

it("has not called on the server's own worker while there was no task", async () => {
  expect((await stage.admin.listActors()).map(({ role }) => role)).not.toContain('service');
  expect(stage.server.stderr).not.toContain('tasks');
});

describeOnHarness('claude-code', "the server's own worker", (seat) => {
  it('completes a task whose checks pass, as an execution, and then stops the agent', async () => {
    const answer = `Made it {"status": "of a sort"}.\n\`\`\`json\n${payload({ detail: '{"status": 1}' })}\n\`\`\`\n`;
    const prompt = stage.model.prompt(shell(`touch ${seat}.made`), say(answer));
    const { id } = await stage.submit({ seat, prompt, checks: [`ls ${seat}.made`] }, submitter);

    const { state, result, attempts } = await stage.ended(id);
    expect(result).toMatchObject({
      status: 'completed',
      kind: 'cli',
      summary: 'Did it.',
      detail: '{"status": 1}',
    });
    expect([state, result!.checks]).toEqual([
      'completed',
      [{ command: `ls ${seat}.made`, exit: 0, output: `${seat}.made\n` }],
    ]);
    const session = await watch(id);
    await session.until(({ binding }) => binding?.state === 'stopped');
    const execution = await until(async () => {
      const view = await submitter.getExecution(attempts[0]!.execution).catch(() => null);
      return view?.state === 'succeeded' && view;
    });
    expect(execution.steps!.map(({ name }) => name)).toEqual(['start', 'agent', 'check-1']);
    const { conversation } = attempts[0]!;
    expect(execution).toMatchObject({ task: id, conversation });
    const linksFor = (person: Person) =>
      person.request('GET conversations/:id/links', { params: { id: conversation } });
    const links = await linksFor(submitter);
    expect(links).toMatchObject({ task: id, execution: execution.id });
    expect(await submitter.getExecution(links.run)).toMatchObject({ conversation });
    const guest = await stage.person('guest');
    await submitter.createGrant(conversation, {
      actor: guest.id,
      capabilities: ['observe'],
      expiresAt: FAR_FUTURE,
    });
    expect(await linksFor(guest)).toEqual({ task: null, execution: null, run: links.run, steering: null });
    expect(JSON.stringify(await submitter.listExecutionEvents(execution.id))).toMatch(
      /The agent calls bash/i,
    );
  });

  it('goes on through a takeover, and with what a person who keeps control has it do', async () => {
    const prompt = stage.model.prompt(shell(`echo yes > ${seat}.approved`), say('What next?'));
    const { id } = await stage.submit({ seat, prompt, checks: [`test -s ${seat}.approved`] }, submitter);
    const labels: string[] = [];
    const following = submitter
      .subscribe('tasks', id)
      .subscribe(({ value }) => labels.push(value.status.label));
    const session = await watch(id);
    const asked = await session.until(({ approvals }) => approvals[0]);
    await until(() => labels.at(-1) === 'Needs you');
    expect(await submitter.getTask(id)).toMatchObject({
      state: 'running',
      status: { state: 'needs-you', since: asked.createdAt, next: ['answer-approval', 'cancel'] },
    });
    await submitter.keepControl(session.conversation);
    await session.takeOver();
    await session.approve(await session.until(({ approvals }) => approvals[0]));
    await session.until(({ queue }) => queue.length === 0);
    following.unsubscribe();
    await (
      await session.send(stage.model.prompt(say(payload({ summary: 'Steered.' }))))
    ).ended;
    await submitter.keepControl(session.conversation, false);

    expect(await stage.ended(id)).toMatchObject({
      state: 'completed',
      status: { label: 'Finished' },
      fence: 1,
      result: { summary: 'Steered.' },
    });
  });
});

describe('an agent', () => {
  const seat = 'claude-code';

  it('that claims success while a check fails does not complete its task', async () => {
    const prompt = stage.model.prompt(say(payload({ summary: 'All tests pass.' })));
    const { id } = await stage.submit({
      seat,
      prompt,
      checks: ['echo 1 failed; exit 2', 'true'],
      fixRounds: 0,
    });
    const { state, status, fence, result } = await stage.ended(id);
    expect(status).toMatchObject({ label: 'Failed', reason: 'A check failed, with exit code 2.' });
    expect([state, result!.status].map(statusLabelOf)).toEqual(['Failed', 'Failed']);
    expect([state, fence]).toEqual(['failed', 1]);
    expect(result).toMatchObject({
      status: 'incomplete',
      summary: 'All tests pass.',
      error: { code: 'check_failed' },
    });
    expect(result!.checks).toMatchObject([{ exit: 2, output: '1 failed\n' }, { exit: 0 }]);
  });

  it.each([
    ['invalid_output', say('Done, trust me.'), 'does not close with a payload'],
    ['provider_error', fail(400), 'Scripted failure 400'],
  ])('left alone can end as %s', async (status, step, words) => {
    const { id } = await stage.submit({ seat, prompt: stage.model.prompt(step), maxAttempts: 1 });
    expect((await stage.ended(id)).result).toMatchObject({
      status,
      error: { message: expect.stringContaining(words) },
    });
  });

  it('is force-stopped by a cancel', async () => {
    const midway = hold();
    const { id } = await stage.submit(
      { seat, prompt: stage.model.prompt(say('So', midway), shell('touch late')) },
      submitter,
    );
    await midway.reached;
    await submitter.cancelTask(id);
    const { state, result, attempts } = await stage.ended(id);
    expect([state, result?.status]).toEqual(['cancelled', 'cancelled']);
    expect((await submitter.getConversation(attempts[0]!.conversation!)).availability).toBe('offline');
    midway.release();
    expect(existsSync(join(stage.server.workspace, 'late'))).toBe(false);
  });

  it('is started again after a kill under the same fence, and after a shutdown under the next', async () => {
    const midway = hold();
    const title = stage.model.prompt(say('So', midway, ` ${payload()}`));
    const { id } = await stage.submit({ seat, title });
    await until(() => stage.model.deliveries(title) === 1);
    await stage.server.kill();
    await stage.server.restart();
    await until(() => stage.model.deliveries(title) === 2);
    expect(await stage.server.stop()).toMatchObject({ code: 0 });
    midway.release();
    await stage.server.restart();

    expect((await stage.ended(id)).attempts).toMatchObject([
      { fence: 1, state: 'resumed' },
      { fence: 1, result: { error: { code: 'worker_stopped' } } },
      { fence: 2, result: { status: 'completed' } },
    ]);
  });
});
