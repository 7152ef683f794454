import { finishTurn, midSpeech, provedStopped } from '../e2e/scenes.js';
import { hold, say } from '../support/scripted-model.js';
import { said } from '../support/stage.js';
import { until } from '../support/until.js';
import { payload, TaskStage } from '../tasks/task-stage.js';
import { scrape } from './metrics.js';

const stage = new TaskStage();

it('lets a turn finish, begins no other, and goes on when the drain is cancelled or the host restarts', async () => {
  const { owner, session } = await stage.conversation('pi');
  const { sent, release } = await midSpeech(stage, session);
  const prompt = stage.model.prompt();
  const waiting = await session.send(prompt);

  const impatient = await stage.decklog(['drain', '--timeout', '1', '--json']).ended;
  expect(impatient.code).toBe(124);
  expect(JSON.parse(impatient.stdout)).toMatchObject([{ draining: true, working: 1 }]);
  await session.until(() => said(session, 'notice').join().includes('about to restart'));
  await expect(owner.createConversation({ seat: 'pi', workspace: 'main' })).rejects.toThrow(
    'is being drained',
  );

  const drain = stage.decklog(['drain']);
  await until(() => drain.output.stderr.includes('still running'));
  release();
  expect(await drain.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('Safe to stop') });
  expect((await sent.ended).state).toBe('finished');
  expect(said(session, 'assistant')).toEqual(['Half and the rest']);
  expect([waiting.receipt.state, stage.model.deliveries(prompt)]).toEqual(['queued', 0]);

  expect((await stage.decklog(['drain', '--cancel']).ended).code).toBe(0);
  expect((await waiting.ended).state).toBe('finished');

  const [{ id }] = await stage.admin.listHosts();
  await stage.admin.drainHost(id);
  const kept = await session.send('Kept');
  await stage.server.restart();
  await provedStopped(session);
  expect((await kept.ended).state).toBe('recovered-as-draft');
  await finishTurn(session, stage.model.prompt());
});

it("waits for a task's attempt, and keeps other tasks queued without using up an attempt", async () => {
  const [{ id: host }] = await stage.admin.listHosts();
  const pause = hold();
  const submit = (...speech) =>
    stage.submit({ seat: 'pi', prompt: stage.model.prompt(say(...speech, payload())), checks: ['true'] });
  const running = await submit('Nearly. ', pause);
  await stage.taskWhen(running.id, ({ attempts }) => attempts[0]?.conversation);
  expect(await stage.admin.drainHost(host)).toMatchObject({ working: 1 });
  const held = await submit();

  pause.release();
  await until(async () => (await stage.admin.listHosts())[0].working === 0);
  expect((await stage.admin.getTask(running.id)).state).toBe('completed');
  const { api } = await stage.service();
  expect(await api.claim({ worker: 'test.worker.one', kind: 'cli' })).toBeNull();
  expect((await scrape(stage.server)).queued_tasks).toBe(1);

  await stage.admin.cancelDrain(host);
  expect(await stage.ended(held.id)).toMatchObject({ state: 'completed', fence: 1 });
});

it('names a host that does not exist', async () => {
  expect(await stage.decklog(['drain', 'nowhere']).ended).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('There is no host nowhere'),
  });
});
