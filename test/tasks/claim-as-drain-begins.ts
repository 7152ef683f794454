import type { DecklogClient, WorkerApi } from '../../libs/client/index.js';
import type { Submission } from '../../libs/contracts/tasks/index.js';
import { until } from '../support/until.js';
import { resultFor } from './results.js';

const worker = 'test.worker.racing';

/** Races a claim with a drain until the claim is stored second. Gives that task, and leaves the drain on. */
export function claimAsDrainBegins(
  admin: DecklogClient,
  api: WorkerApi,
  host: string,
  submission: Submission,
): Promise<string> {
  return until(async () => {
    const { id } = await admin.submitTask(submission);
    const [, claim] = await Promise.all([admin.drainHost(host), api.claim({ worker, kind: 'cli' })]);
    for await (const { type } of admin.readStream(`task-${id}`)) if (type === 'claim-withdrawn') return id;
    await admin.cancelTask(id);
    if (claim) await api.sendResult(resultFor(claim, { worker, status: 'cancelled' }));
    await admin.cancelDrain(host);
  }, 'a claim that is stored just after a drain');
}
