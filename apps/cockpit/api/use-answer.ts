import { useCallback, useEffect, useState } from 'react';
import { failureOf, pause, RETRY_MS, willPass } from './client.js';
import type { Observed } from './use-observed.js';
import { useWithholdings } from './withheld.js';

const REFRESH_MS = 2000;

export interface Answer<T> extends Observed<T> {
  reload: () => void;
}

/**
 * Asks when the memoised `load` or `revision` changes, and again and again during an outage.
 * The last value stays meanwhile, so give the component a key if it can change subject.
 * When a secret is withheld, the value is dropped at once, and asked for again.
 */
export function useAnswer<T>(load: () => Promise<T>, revision?: unknown, refreshMs?: number): Answer<T> {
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
          willPass(error) && earlier.withholdings === withholdings
            ? { ...earlier, error }
            : { withholdings, error },
        );
      },
    );
    return () => {
      isWanted = false;
    };
  }, [load, revision, round, withholdings]);

  const waitMs = willPass(answer.error) ? RETRY_MS : refreshMs;
  // The wait begins when an answer has come, so a slow server is never asked faster than it answers.
  useEffect(() => {
    if (waitMs === undefined || last.withholdings === undefined) return;
    const subscription = pause(waitMs).subscribe(reload);
    return () => subscription.unsubscribe();
  }, [last, waitMs, reload]);

  return { value: answer.value, error: answer.error, reload };
}

/** Keeps an answer fresh that has no feed, or whose feed would first replay every item there has ever been. */
export function useLive<T>(load: () => Promise<T>, refreshMs = REFRESH_MS): Answer<T> {
  return useAnswer(load, undefined, refreshMs);
}
