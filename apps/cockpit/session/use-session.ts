import { createContext, use, useEffect, useMemo } from 'react';
import {
  catchError,
  defer,
  filter,
  finalize,
  fromEvent,
  map,
  merge,
  mergeMap,
  Observable,
  of,
  startWith,
  Subject,
  switchMap,
  tap,
  throwError,
} from 'rxjs';
import type { Session, SessionState } from '../../../libs/client/index.js';
import { useObserved, type Observed } from '../api/use-observed.js';
import { hasKeyboard } from './focus-composer.js';
import { closeWhenSaved } from './unsent-work.js';
import { openSession, rememberConnection } from './open-session.js';

export interface LiveSession {
  session: Session;
  state: SessionState;
  /** Attaches again: as this connection of yours, which moves here from its device, or as a new observer. */
  continueAs: (connection: string | null) => void;
}

export const CurrentSession = createContext<LiveSession | null>(null);

export function useSession(): LiveSession {
  return use(CurrentSession) as LiveSession;
}

export function useLiveSession(conversation: string): Observed<LiveSession> {
  const live = useObserved(useMemo(() => follow(conversation), [conversation]));
  const session = live.value?.session;
  // A phone's socket dies in silence while it sleeps, and the heartbeat would take half a minute to tell.
  useEffect(() => {
    const wakings = fromEvent(document, 'visibilitychange').pipe(
      filter(() => !document.hidden && !hasKeyboard()),
    );
    const subscription = merge(wakings, fromEvent(window, 'online')).subscribe(() => session?.reconnect());
    return () => subscription.unsubscribe();
  }, [session]);
  return live;
}

function follow(conversation: string): Observable<LiveSession> {
  const reopenings = new Subject<void>();
  const continueAs: LiveSession['continueAs'] = (connection) => {
    rememberConnection(conversation, connection);
    reopenings.next();
  };
  const statesOf = (session: Session): Observable<LiveSession> =>
    session.state$.pipe(
      map((state) => ({ session, state, continueAs })),
      finalize(() => void closeWhenSaved(session)),
    );
  const attach = (): Observable<LiveSession> =>
    new Observable((subscriber) =>
      defer(async () => {
        const session = await openSession(conversation);
        if (subscriber.closed) session.close();
        return session;
      })
        .pipe(mergeMap(statesOf))
        .subscribe(subscriber),
    );
  // A change of role ends one grant and gives another, so access has ended only if attaching anew is refused.
  let revoked: LiveSession | undefined;
  const attachUnlessRevoked = (): Observable<LiveSession> =>
    attach().pipe(
      tap((live) => {
        revoked = live.state.status === 'revoked' ? live : undefined;
        if (revoked) continueAs(null);
      }),
      catchError((error: unknown) => (revoked ? of(revoked) : throwError(() => error))),
    );
  return reopenings.pipe(startWith(undefined), switchMap(attachUnlessRevoked));
}
