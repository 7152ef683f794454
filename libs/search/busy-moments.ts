import { performance } from 'node:perf_hooks';
import { filter, interval, map, pairwise, type Observable } from 'rxjs';

const WINDOW_MS = 250;
const BUSY_SHARE = 0.8;

/** Tells of each short while in which this thread had little or no time to spare. */
export function busyMoments(): Observable<unknown> {
  return interval(WINDOW_MS).pipe(
    map(() => performance.eventLoopUtilization()),
    pairwise(),
    filter(([earlier, later]) => performance.eventLoopUtilization(later, earlier).utilization > BUSY_SHARE),
  );
}
