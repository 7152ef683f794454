import { useEffect, useState } from 'react';
import { asyncScheduler, EMPTY, retry, throttleTime, timer, type Observable } from 'rxjs';
import type { DecklogError } from '../../../libs/client/index.js';
import { failureOf, RETRY_MS, willPass } from './client.js';

const MIN_RENDER_INTERVAL_MS = 32;

export interface Observed<T> {
  value?: T;
  error?: DecklogError;
}

/** The latest value of a memoised source. A burst of values costs one render. An outage is outlasted. */
export function useObserved<T>(source: Observable<T>): Observed<T> {
  const [latest, setLatest] = useState<Observed<T> & { source?: Observable<T> }>({});
  useEffect(() => {
    const subscription = source
      .pipe(
        throttleTime(MIN_RENDER_INTERVAL_MS, asyncScheduler, { leading: true, trailing: true }),
        retry({
          delay: (caught: unknown) => {
            const error = failureOf(caught);
            setLatest({ source, error });
            return willPass(error) ? timer(RETRY_MS) : EMPTY;
          },
        }),
      )
      .subscribe((value) => setLatest({ source, value }));
    return () => subscription.unsubscribe();
  }, [source]);
  return latest.source === source ? latest : {};
}
