import { setTimeout as sleep } from 'node:timers/promises';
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
  // A drain first asks the host, so the claim sets off later while it wins, and sooner while it is refused.
  let lagMs = 0;
  return until(async () => {
    const { id } = await admin.submitTask(submission);
    const claiming = (lagMs > 0 ? sleep(lagMs) : Promise.resolve()).then(() =>
      api.claim({ worker, kind: 'cli' }),
    );
    const [, claim] = await Promise.all([admin.drainHost(host), claiming]);
    lagMs = Math.max(0, lagMs + (claim ? 1 : -1));
    for await (const { type } of admin.readStream(`task-${id}`)) if (type === 'claim-withdrawn') return id;
    await admin.cancelTask(id);
    if (claim) await api.sendResult(resultFor(claim, { worker, status: 'cancelled' }));
    await admin.cancelDrain(host);
  }, 'a claim that is stored just after a drain');
}
