import { DecklogError, type WorkerApi } from '../../libs/client/index.js';
import { hasEnded, type Claim, type Result, type Task } from '../../libs/contracts/tasks/index.js';
import { until } from '../support/until.js';
import { refusal, resultFor, TaskStage, WORKER } from './task-stage.js';

const WORKERS = 50;
const TASKS = 200;

const stage = new TaskStage({ env: { DECKLOG_BUILT_IN_WORKER: 'off', DECKLOG_TASK_LEASE_SECONDS: '2' } });

function unlessStale<Answer>(call: Promise<Answer>): Promise<Answer | null> {
  return call.catch((error: unknown) => {
    if (error instanceof DecklogError && error.code === 'conflict') return null;
    throw error;
  });
}

it(`gives each of ${TASKS} tasks one result while ${WORKERS} workers race, pause and resume`, async () => {
  const tasks = new Map<string, Task>();
  const watching = stage.admin.subscribe('tasks').subscribe(({ id, value }) => tasks.set(id, value!));
  const services = await Promise.all([stage.service(), stage.service()]);
  const done = new AbortController();
  const claims: Claim[] = [];
  const accepted: Result[] = [];
  const stale = { paused: [] as boolean[], resumed: [] as boolean[] };

  async function work(api: WorkerApi, worker: string, claim: Claim): Promise<void> {
    const send = async (held: Claim): Promise<boolean> => {
      const result = resultFor(held, { worker });
      const taken = (await unlessStale(api.sendResult(result))) !== null;
      if (taken) accepted.push(result);
      return taken;
    };
    const habit = claim.fence === 1 ? Number(claim.spec.title) % 5 : 4;
    if (habit === 0) {
      // It wakes once another worker has the task, so that both results are in the race.
      await until(() => (tasks.get(claim.task)?.fence ?? 0) > claim.fence);
      stale.paused.push(await send(claim));
    } else if (habit === 1) {
      const resumed = await unlessStale(api.resume(claim.task, { worker, fence: claim.fence }));
      if (resumed) stale.resumed.push((await Promise.all([send(claim), send(resumed)]))[0]);
    } else if (await unlessStale(api.heartbeat(claim))) await Promise.all([send(claim), send(claim)]);
  }

  const racing = Array.from({ length: WORKERS }, async (_, index) => {
    const [{ api }, worker] = [services[index % 2]!, `race.worker.n${index}`];
    while (!done.signal.aborted) {
      const claim = await api.claim({ worker, kind: 'api', waitSeconds: 60 }, done.signal).catch((error) => {
        if (!done.signal.aborted) throw error;
      });
      if (claim && claims.push(claim)) await work(api, worker, claim);
    }
  });
  for (let index = 0; index < TASKS; index++)
    await stage.submit({ title: `${index}`, kind: 'api', maxAttempts: 10 });
  await until(() => [...tasks.values()].filter(hasEnded).length === TASKS, 'every task to end', 100_000);
  done.abort();
  await Promise.all(racing);
  watching.unsubscribe();

  expect(new Set(claims.map(({ task, fence }) => `${task}/${fence}`)).size).toBe(claims.length);
  expect(stale.paused).toEqual(Array(TASKS / 5).fill(false));
  expect(new Set(stale.resumed)).toEqual(new Set([false]));
  expect(accepted).toHaveLength(TASKS);
  for (const result of accepted) {
    const { state, fence, attempts } = tasks.get(result.task)!;
    expect({ state, fence, last: attempts.at(-1)!.result }).toEqual({
      state: 'completed',
      fence: result.fence,
      last: result,
    });
    const stored = (await stage.eventsOf(result.task)).filter(({ type }) => type === 'result-accepted');
    expect(stored.map(({ data }) => data)).toEqual([{ result }]);
  }
});

it('frees a lapsed task only once its agent has stopped, even across a kill, and counts the lapse', async () => {
  const { api } = await stage.service();
  const first = await stage.claimed(api, { seat: 'claude-code', maxAttempts: 2 });
  const beating = setInterval(() => void api.heartbeat(first).catch(() => undefined), 200);
  const { conversation } = await api.openConversation(first).finally(() => clearInterval(beating));
  await stage.server.kill();
  await stage.server.restart();

  const second = (await api.claim({ worker: WORKER, kind: 'cli', waitSeconds: 60 }))!;
  expect(second).toMatchObject({ task: first.task, fence: 2 });
  expect((await stage.admin.getConversation(conversation)).availability).toBe('offline');
  await expect(api.resume(first.task, { worker: WORKER, fence: 1 })).rejects.toMatchObject(
    refusal('conflict', 'fence is 2'),
  );

  expect(await stage.ended(first.task)).toMatchObject({
    state: 'failed',
    result: null,
    attempts: [{ state: 'lapsed' }, { state: 'lapsed' }],
  });
  const types = (await stage.eventsOf(first.task))
    .map(({ type }) => type)
    .filter((type) => type !== 'lease-renewed');
  expect(types.slice(2, 6)).toEqual([
    'conversation-authorised',
    'lease-lapsed',
    'conversation-stopped',
    'task-claimed',
  ]);
  await expect(api.sendResult(resultFor(second))).rejects.toMatchObject(refusal('conflict', 'lapsed'));
});
