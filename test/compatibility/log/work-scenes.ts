import { ulid } from 'ulid';
import { WorkerApi } from '../../../libs/client/index.js';
import { RESULT_SCHEMA, type Claim, type Result } from '../../../libs/contracts/tasks/index.js';
import { until } from '../../support/until.js';
import { claimAsDrainBegins } from '../../tasks/claim-as-drain-begins.js';
import type { Scene } from './scene.js';
import { ENDLESS_CHECK, PLACE } from './scripted-host.js';

const worker = 'kept.worker.one';

export async function claimAndVanish({ admin, server }: Scene, token: string): Promise<void> {
  await admin.submitTask({ title: 'Left to lapse', prompt: 'Do it.', kind: 'api', maxAttempts: 1 });
  await new WorkerApi({ url: server.url, token }).claim({ worker, kind: 'api' });
}

export async function tasks(scene: Scene, token: string): Promise<void> {
  const { admin } = scene;
  const api = new WorkerApi({ url: scene.server.url, token });
  const claimNext = async (): Promise<Claim> => (await api.claim({ worker, kind: 'cli', waitSeconds: 20 }))!;
  const task = { ...PLACE, prompt: 'Do it.', isolation: 'shared' } as const;

  await admin.submitTask({ ...task, title: 'Done at the second try', checks: ['true'] });
  const first = await claimNext();
  await api.heartbeat(first);
  const resumed = await api.resume(first.task, { worker, fence: first.fence });
  await api.sendResult(resultFor(resumed, 'provider_error'));
  const second = await claimNext();
  await api.sendResult(resultFor(first, 'timed_out')).catch(() => scene.holds('result-refused'));
  const { conversation } = await api.openConversation(second);
  await api.runCheck(second, 'true');
  await admin.keepControl(conversation);
  await admin.keepControl(conversation, false);
  const follower = await admin.submitTask({
    ...task,
    title: 'Follows',
    kind: 'api',
    seat: undefined,
    after: [second.task],
  });
  await api.sendResult(resultFor(second, 'completed'));
  await until(async () => (await admin.getTask(second.task)).state === 'completed');
  await scene.holds('prerequisites-completed');
  await admin.cancelTask(follower.id);
  await admin.retryTask(follower.id, { afresh: true, budget: 2 });
  await admin.cancelTask(follower.id);
  await admin.submitTask({ ...task, title: 'Never runs', after: [follower.id] });
  await scene.holds('prerequisite-failed');

  await admin.submitTask({ ...task, title: 'Is not landed', isolation: 'worktree', land: 'base' });
  const unchecked = await claimNext();
  await api.sendResult(resultFor(unchecked, 'completed'));
  await scene.holds('landing-noted');

  await admin.submitTask({ ...task, title: 'Cancelled in a check', checks: [ENDLESS_CHECK] });
  const doomed = await claimNext();
  const refusedCheck = api.runCheck(doomed, ENDLESS_CHECK).catch(() => undefined);
  await until(() => scene.host.isChecking);
  await admin.cancelTask(doomed.task);
  await api.sendResult(resultFor(doomed, 'cancelled'));
  await refusedCheck;

  await admin.cancelTask(
    await claimAsDrainBegins(admin, api, scene.host.id, { ...task, title: 'Met a drain' }),
  );
  await admin.cancelDrain(scene.host.id);
}

export async function executions(scene: Scene): Promise<void> {
  const { admin } = scene;
  const inputSchema = { type: 'object', properties: { target: { type: 'string' } } };
  await admin.registerCapability('build', { title: 'Build', inputSchema });
  const build = admin.report({ capability: 'build', title: 'A build', input: { target: 'all' } });
  await build.step('compile', 'Compile', () => build.log('Compiling one file.', 'stdout'));
  build.progress({ current: 1, total: 1 });
  build.diagnostic({ severity: 'warning', code: 'slow', summary: 'That was slow.' });
  await build.complete({ files: 1 });

  const lost = admin.report({ capability: 'build', title: 'Lost', cancellable: true, silenceSeconds: 3 });
  await scene.holds('runner-heard');
  lost.abandon();
  await admin.cancelExecution(lost.id);
  await scene.holds('runner-lost');
}

function resultFor({ task, fence, attempt, spec }: Claim, status: Result['status']): Result {
  const at = new Date().toISOString().replace(/\.\d+/, '');
  return {
    ...{ schema: RESULT_SCHEMA, id: ulid(), worker, kind: spec.kind, task, fence, attempt, status },
    ...(status === 'completed'
      ? { checks: spec.checks.map((command) => ({ command, exit: 0 })) }
      : { error: { code: 'scripted', message: 'It did not work.' } }),
    ...{ started: at, finished: at },
  };
}
