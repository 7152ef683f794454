import { BehaviorSubject } from 'rxjs';
import { DecklogClient, DecklogError } from '../../../libs/client/index.js';

/** The outcome of the latest exchange with the server. `signed-out` lasts until the page is loaded again. */
export const contact$ = new BehaviorSubject<'online' | 'offline' | 'signed-out'>('online');

function note(contact: typeof contact$.value): void {
  if (contact$.value !== contact && contact$.value !== 'signed-out') contact$.next(contact);
}

// A socket that fails to open is followed by an HTTP call, so `fetch` hears of every outage.
export const client = new DecklogClient({
  url: location.origin,
  maxRetryDelayMs: 2000,
  onFrame: () => note('online'),
  fetch: async (url, request) => {
    const response = await fetch(url, request).catch((error: unknown) => {
      if (!request?.signal?.aborted) note('offline');
      throw error;
    });
    note(response.status === 401 ? 'signed-out' : response.status > 500 ? 'offline' : 'online');
    return response;
  },
});

/** Readies a caught value for showing, and notices a socket that was closed for a revoked session. */
export function failureOf(error: unknown): DecklogError {
  if (!(error instanceof DecklogError)) {
    return new DecklogError('internal', error instanceof Error ? error.message : String(error));
  }
  if (error.code === 'unauthenticated') note('signed-out');
  return error;
}
