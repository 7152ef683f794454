import { useEffect, useState } from 'react';
import { asyncScheduler, throttleTime, type Observable } from 'rxjs';
import type { DecklogError } from '../../../libs/client/index.js';
import { failureOf } from './client.js';

const MIN_RENDER_INTERVAL_MS = 32;

export interface Observed<T> {
  value?: T;
  error?: DecklogError;
}

/** The latest value of a memoised source. A burst of values costs one render. */
export function useObserved<T>(source: Observable<T>): Observed<T> {
  const [latest, setLatest] = useState<Observed<T> & { source?: Observable<T> }>({});
  useEffect(() => {
    const subscription = source
      .pipe(throttleTime(MIN_RENDER_INTERVAL_MS, asyncScheduler, { leading: true, trailing: true }))
      .subscribe({
        next: (value) => setLatest({ source, value }),
        error: (error: unknown) => setLatest({ source, error: failureOf(error) }),
      });
    return () => subscription.unsubscribe();
  }, [source]);
  return latest.source === source ? latest : {};
}
