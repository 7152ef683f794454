import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Submission } from '../../libs/client/index.js';
import { controllerOf } from '../../libs/client/session/state.js';
import { describeOnHarness } from '../support/harnesses.js';
import { fail, hold, say, shell } from '../support/scripted-model.js';
import { until } from '../support/until.js';
import { DONE, NightStage } from './night-stage.js';
import { payload } from './task-stage.js';

const stage = new NightStage({ env: { DECKLOG_PARALLEL_TASKS: '1' } });

describeOnHarness('pi', 'a task left to run', (seat) => {
  const submit = (submission: Partial<Submission>) => stage.submit({ seat, ...submission }, stage.submitter);

  it('gets a failed check back, mends it in the same attempt, and lands', async () => {
    const { command, marker } = stage.checkFor(seat, shell(`echo 1 > ${seat}`), DONE);
    const { id } = await submit({ prompt: stage.model.prompt(DONE), checks: [command], land: 'base' });
    const task = await stage.settled(id);
    expect(task).toMatchObject({
      ...{ state: 'completed', fence: 1, landing: { state: 'landed' } },
      change: { files: 1, addedLines: 1, removedLines: 0, marks: [] },
      result: { checks: [{ command, exit: 0 }] },
      attempts: [
        {
          checks: [
            { round: 1, exit: 2 },
            { round: 2, exit: 0 },
          ],
        },
      ],
    });
    expect(task.spent.costUsd).toBeGreaterThan(0);
    expect(stage.model.requestsFor(marker)[0]!.prompt).toContain(command);
    expect(existsSync(join(stage.repository.path, seat))).toBe(true);
    expect(stage.repository.git('log', '-1', '--format=%an')).toContain(stage.submitter.id);
  });

  it('is asked again for a summary one character too long', async () => {
    stage.model.on('payload.summary has 161 characters', say(payload({ summary: 'Shorter.' })));
    const { id } = await submit({ prompt: stage.model.prompt(say(payload({ summary: 'x'.repeat(161) }))) });
    expect(await stage.ended(id)).toMatchObject({
      state: 'completed',
      fence: 1,
      result: { summary: 'Shorter.' },
    });
  });

  it('has its checks run though it only ever says "Done, all good"', async () => {
    const prompt = stage.model.prompt(shell('touch made'), say('Done, all good'));
    const again = stage.model.on('does not close with a payload', say('Done, all good'));
    const before = stage.model.deliveries(again);
    const { id } = await submit({ prompt, checks: ['test -f made'] });
    expect(await stage.ended(id)).toMatchObject({
      ...{ state: 'completed', fence: 1 },
      result: { summary: 'Done, all good', checks: [{ exit: 0 }] },
    });
    expect([stage.model.deliveries(prompt), stage.model.deliveries(again) - before]).toEqual([1, 2]);
  });

  it('holds up no other while it waits for an approval, and then has its model error handled', async () => {
    const midway = hold();
    const prompt = stage.model.prompt(shell('touch asked'), { stall: midway }, fail(400));
    const { id } = await submit({ seat: `asking-${seat}`, prompt, maxAttempts: 1 });
    const session = await stage.watch(id);
    await stage.taskWhen(id, ({ status }) => status.state === 'needs-you');
    expect(await stage.inboxItem(session.conversation)).toMatchObject({ kind: 'approval' });
    const other = await submit({ prompt: stage.model.prompt(DONE) });
    expect((await stage.ended(other.id)).state).toBe('completed');

    await session.takeOver();
    await session.approve(await session.until(({ approvals }) => approvals[0]));
    await until(() => controllerOf(session.state)?.actor.startsWith('built-in-worker'));
    midway.release();
    expect((await stage.ended(id)).result).toMatchObject({
      status: 'provider_error',
      error: { message: expect.stringContaining('Scripted failure 400') },
    });
  });

  it('stops looping at its budget, and goes on once that is raised', async () => {
    const title = stage.model.prompt(shell('touch after'), DONE);
    const prompt = stage.model.prompt(...Array.from({ length: 50 }, () => shell('touch before')));
    const { id } = await submit({ title, prompt, budget: 0.01, checks: ['ls before after'] });
    const { spent, result, status } = await stage.settled(id);
    expect(result).toMatchObject({ status: 'incomplete', error: { code: 'budget_spent' } });
    const calls = stage.model.requestsFor(prompt).length;
    expect(spent.costUsd * ((calls - 1) / calls)).toBeLessThan(0.01);
    expect((await stage.inboxItem(id))?.status.reason).toBe(status.reason);
    expect(status.reason).toContain('budget is spent');

    await expect(stage.submitter.retryTask(id)).rejects.toThrow('budget is spent');
    await expect((await stage.person()).retryTask(id, { budget: 1 })).rejects.toThrow(
      'submitter or an admin',
    );
    expect(await stage.decklog(['task', 'retry', id, '--budget', '1']).ended).toMatchObject({ code: 0 });
    expect(await stage.ended(id)).toMatchObject({ state: 'completed', fence: 2, budget: 1 });
    expect(stage.model.deliveries(prompt)).toBe(1);
  });
});
