import { useCallback, useEffect, useState } from 'react';
import { pairwise } from 'rxjs';
import { contact$, failureOf } from './client.js';
import type { Observed } from './use-observed.js';
import { useWithholdings } from './withheld.js';

export interface Answer<T> extends Observed<T> {
  reload: () => void;
}

/**
 * Asks when the memoised `load` or `revision` changes, and after an outage.
 * The last value stays meanwhile, so give the component a key if it can change subject.
 * When a secret is withheld, the value is dropped at once, and asked for again.
 */
export function useAnswer<T>(load: () => Promise<T>, revision?: unknown): Answer<T> {
  const withholdings = useWithholdings();
  const [last, setLast] = useState<Observed<T> & { withholdings?: number }>({});
  const answer = last.withholdings === withholdings ? last : {};
  const [round, setRound] = useState(0);
  const reload = useCallback(() => setRound((last) => last + 1), []);

  useEffect(() => {
    let isWanted = true;
    load().then(
      (value) => isWanted && setLast({ withholdings, value }),
      (caught: unknown) => {
        const error = failureOf(caught);
        if (!isWanted) return;
        setLast((earlier) =>
          error.code === 'unavailable' && earlier.withholdings === withholdings
            ? { ...earlier, error }
            : { withholdings, error },
        );
      },
    );
    return () => {
      isWanted = false;
    };
  }, [load, revision, round, withholdings]);

  const isUnavailable = answer.error?.code === 'unavailable';
  useEffect(() => {
    if (!isUnavailable) return;
    const subscription = contact$.pipe(pairwise()).subscribe(([, now]) => now === 'online' && reload());
    return () => subscription.unsubscribe();
  }, [isUnavailable, reload]);

  return { value: answer.value, error: answer.error, reload };
}
