import {
  BehaviorSubject,
  Subject,
  filter,
  fromEvent,
  startWith,
  switchMap,
  take,
  timer,
  type Observable,
} from 'rxjs';
import { DecklogClient, DecklogError, isRetryable } from '../../../libs/client/index.js';

/** The outcome of the latest exchange with the server. `signed-out` lasts until the page is loaded again. */
export const contact$ = new BehaviorSubject<'online' | 'offline' | 'signed-out'>('online');

function note(contact: typeof contact$.value): void {
  if (contact$.value !== contact && contact$.value !== 'signed-out') contact$.next(contact);
}

/** A refusal may mean that the role has changed. */
export const forbidden$ = new Subject<void>();

export const RETRY_MS = 2000;

// A socket that fails to open is followed by an HTTP call, so `fetch` hears of every outage.
export const client = new DecklogClient({
  url: location.origin,
  maxRetryDelayMs: RETRY_MS,
  onFrame: () => note('online'),
  fetch: async (url, request) => {
    const response = await fetch(url, request).catch((error: unknown) => {
      if (!request?.signal?.aborted) note('offline');
      throw error;
    });
    // A proxy says with a page that the server is gone. Decklog says in JSON which part of it is not there.
    const isGone = response.status > 500 && !response.headers.get('content-type')?.includes('json');
    note(response.status === 401 ? 'signed-out' : isGone ? 'offline' : 'online');
    if (response.status === 403) forbidden$.next();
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

/** Waits that long, and then until the tab is in sight, so that a hidden one asks for nothing. */
export function pause(milliseconds: number): Observable<unknown> {
  return timer(milliseconds).pipe(
    switchMap(() => fromEvent(document, 'visibilitychange').pipe(startWith(null))),
    filter(() => !document.hidden),
    take(1),
  );
}

export function willPass(error: DecklogError | undefined): boolean {
  return error !== undefined && isRetryable(error.code);
}
