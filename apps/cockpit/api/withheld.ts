import { BehaviorSubject } from 'rxjs';
import { client } from './client.js';
import { useCurrent } from './use-current.js';

/** Rises with each change to the withheld secrets. What was read at an earlier count may show one. */
export const withholdings$ = new BehaviorSubject(0);
client.withheld$.subscribe(() => withholdings$.next(withholdings$.value + 1));

export function useWithholdings(): number {
  return useCurrent(withholdings$);
}
