import { claimAsDrainBegins } from './claim-as-drain-begins.js';
import { TaskStage, WORKER } from './task-stage.js';

const stage = new TaskStage({ flags: ['--no-worker'] });
const task = { title: 'A task', prompt: 'Do it.', seat: 'claude-code', maxAttempts: 1 };
let host: string;

beforeAll(async () => void ([{ id: host }] = await stage.admin.listHosts()));
afterEach(() => stage.admin.cancelDrain(host));

it('waits for an attempt that was claimed just before a drain, and lets it start its agent', async () => {
  const { api } = await stage.service();
  const claim = await stage.claimed(api, task);

  expect(await stage.admin.drainHost(host)).toMatchObject({ working: 1 });
  expect(await api.openConversation(claim)).toMatchObject({ availability: 'available' });
  expect(await stage.admin.listHosts()).toMatchObject([{ working: 1 }]);
});

it('withdraws a claim that is stored just after a drain, and uses up no attempt', async () => {
  const { api } = await stage.service();
  await stage.freeFolder();
  const id = await claimAsDrainBegins(stage.admin, api, host, task);
  expect(await stage.admin.getTask(id)).toMatchObject({ state: 'queued', fence: 0, attempts: [] });

  await stage.admin.cancelDrain(host);
  expect(await api.claim({ worker: WORKER, kind: 'cli' })).toMatchObject({ task: id, fence: 1 });
});

it("waits for a model call's task whose checks run on the host, and holds the next one back", async () => {
  const { api } = await stage.service();
  const checked = { kind: 'api', checks: ['true'] } as const;
  const [{ working }] = await stage.admin.listHosts();
  await stage.claimed(api, checked);

  expect(await stage.admin.drainHost(host)).toMatchObject({ working: working + 1 });
  await stage.submit(checked);
  expect(await api.claim({ worker: WORKER, kind: 'api' })).toBeNull();
});
