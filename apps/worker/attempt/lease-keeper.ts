import type { WorkerApi } from '../../../libs/client/index.js';
import type { Claim } from '../../../libs/contracts/tasks/index.js';
import { AttemptFailure } from './attempt-failure.js';
import { isPassing } from './persist.js';

/** A heartbeat is also how a worker learns of a cancel. */
const MAX_INTERVAL_MS = 5000;

/** Renews a lease, and ends the work when the task is cancelled or the claim is lost. */
export class LeaseKeeper {
  private readonly timer: NodeJS.Timeout;
  private readonly released = new AbortController();

  constructor(
    private readonly api: WorkerApi,
    private readonly claim: Claim,
    private readonly endWork: (failure: AttemptFailure) => void,
  ) {
    const intervalMs = Math.min((claim.leaseSeconds * 1000) / 4, MAX_INTERVAL_MS);
    this.timer = setInterval(() => void this.beat(), intervalMs);
  }

  /** An outage ends nothing: only the server can say that the lease has lapsed. */
  async beat(): Promise<void> {
    try {
      const { cancelRequested } = await this.api.heartbeat(this.claim, this.released.signal);
      if (cancelRequested)
        this.endWork(new AttemptFailure('cancelled', 'cancelled', 'The task was cancelled.'));
    } catch (error) {
      if (!isPassing(error))
        this.endWork(new AttemptFailure('provider_error', 'claim_lost', (error as Error).message));
    }
  }

  release(): void {
    clearInterval(this.timer);
    this.released.abort();
  }
}
