import { BATCH_EVENTS } from '../../event-log/index.js';
import type { StoredDecision } from '../streams/decider.js';
import type { Progress } from './progress.js';
import type { ReadModel } from './projection.js';

/**
 * A commit costs as much as many streamed words. So what can wait is held until something comes that cannot, or
 * somebody waits for a position, as the watch on the log does every second.
 */
export async function* gathered(
  batches: AsyncGenerator<StoredDecision[]>,
  projections: ReadModel<unknown>[],
  progress: Progress,
): AsyncGenerator<StoredDecision[]> {
  const judges = projections.filter((one) => 'canWait' in one);
  const canWait = (decision: StoredDecision): boolean => judges.some((one) => one.canWait?.(decision));
  const held: StoredDecision[] = [];
  try {
    for (;;) {
      const next = batches.next();
      if (held.length > 0 && (await Promise.race([next, progress.nextWait()])) === undefined)
        yield held.splice(0);
      const batch = await next;
      if (batch.done) return;
      held.push(...batch.value);
      if (progress.isAwaited || held.length >= BATCH_EVENTS || !batch.value.every(canWait))
        yield held.splice(0);
    }
  } finally {
    // It ends only once its next batch has come, which nothing here needs.
    void batches.return([]);
  }
}
