import { useState } from 'react';
import type { DecklogError } from '../../../libs/client/index.js';
import { failureOf } from './client.js';

export interface Action {
  run: (work: () => Promise<unknown>) => void;
  isPending: boolean;
  error: DecklogError | null;
}

/** Runs one piece of work at a time, and keeps its failure. */
export function useAction(onFailure?: (error: DecklogError) => void): Action {
  const [isPending, setPending] = useState(false);
  const [error, setError] = useState<DecklogError | null>(null);
  const run: Action['run'] = (work) => {
    if (isPending) return;
    setPending(true);
    setError(null);
    work()
      .catch((caught: unknown) => {
        const failure = failureOf(caught);
        setError(failure);
        onFailure?.(failure);
      })
      .finally(() => setPending(false));
  };
  return { run, isPending, error };
}
