import { createContext, use, useMemo } from 'react';
import { finalize, map, mergeMap, Observable, startWith, Subject, switchMap, tap } from 'rxjs';
import type { Session, SessionState } from '../../../libs/client/index.js';
import { persistently } from '../api/live-items.js';
import { useObserved, type Observed } from '../api/use-observed.js';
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
  return useObserved(useMemo(() => follow(conversation), [conversation]));
}

function follow(conversation: string): Observable<LiveSession> {
  const reopenings = new Subject<void>();
  const continueAs: LiveSession['continueAs'] = (connection) => {
    rememberConnection(conversation, connection);
    reopenings.next();
  };
  const statesOf = (session: Session): Observable<LiveSession> =>
    session.state$.pipe(
      // Taking the connection back would make two devices fight over it.
      tap(({ status }) => status === 'superseded' && continueAs(null)),
      map((state) => ({ session, state, continueAs })),
      finalize(() => session.close()),
    );
  const attach = (): Observable<LiveSession> =>
    new Observable((subscriber) =>
      persistently(async () => {
        const session = await openSession(conversation);
        if (subscriber.closed) session.close();
        return session;
      })
        .pipe(mergeMap(statesOf))
        .subscribe(subscriber),
    );
  return reopenings.pipe(startWith(undefined), switchMap(attach));
}
