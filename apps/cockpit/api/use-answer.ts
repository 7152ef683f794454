import { useCallback, useEffect, useState } from 'react';
import { pairwise } from 'rxjs';
import { contact$, failureOf } from './client.js';
import type { Observed } from './use-observed.js';

export interface Answer<T> extends Observed<T> {
  reload: () => void;
}

/**
 * Asks when the memoised `load` or `revision` changes, and after an outage.
 * The last value stays meanwhile, so give the component a key if it can change subject.
 */
export function useAnswer<T>(load: () => Promise<T>, revision?: unknown): Answer<T> {
  const [answer, setAnswer] = useState<Observed<T>>({});
  const [round, setRound] = useState(0);
  const reload = useCallback(() => setRound((last) => last + 1), []);

  useEffect(() => {
    let isWanted = true;
    load().then(
      (value) => isWanted && setAnswer({ value }),
      (caught: unknown) => {
        const error = failureOf(caught);
        if (isWanted) setAnswer(({ value }) => (error.code === 'unavailable' ? { value, error } : { error }));
      },
    );
    return () => {
      isWanted = false;
    };
  }, [load, revision, round]);

  const isUnavailable = answer.error?.code === 'unavailable';
  useEffect(() => {
    if (!isUnavailable) return;
    const subscription = contact$.pipe(pairwise()).subscribe(([, now]) => now === 'online' && reload());
    return () => subscription.unsubscribe();
  }, [isUnavailable, reload]);

  return { ...answer, reload };
}
