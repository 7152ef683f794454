import { useEffect, type ReactNode } from 'react';
import { defer, distinctUntilChanged, repeat } from 'rxjs';
import { DecklogError } from '../../libs/client/index.js';
import { Route, Router, Switch } from 'wouter';
import { client, contact$, forbidden$ } from './api/client.js';
import { Me } from './api/me.js';
import { keepOnlyFor } from './ui/own-storage.js';
import { useCurrent } from './api/use-current.js';
import { useObserved } from './api/use-observed.js';
import { Shell } from './shell/shell.js';
import { goBack, noteWayBack } from './sign-in/way-back.js';
import { Join } from './sign-in/join.js';
import { Doorway, SignIn, SpentLink } from './sign-in/sign-in.js';
import { Failure, Loading } from './ui/states.js';
import { Toasts } from './ui/toasts.js';

const me$ = defer(async () => {
  const me = await client.me().catch((error: unknown) => {
    const isAtDoor = /^\/cockpit\/(join|spent-link)/.test(location.pathname);
    if (error instanceof DecklogError && error.code === 'unauthenticated' && !isAtDoor) noteWayBack();
    throw error;
  });
  goBack();
  void keepOnlyFor(me.id);
  return me;
}).pipe(
  repeat({ delay: () => forbidden$ }),
  distinctUntilChanged((one, other) => one.role === other.role),
);

export function App(): ReactNode {
  const me = useObserved(me$);
  const contact = useCurrent(contact$);
  return (
    <Router base="/cockpit">
      <Switch>
        <Route path="/join">
          <Join signedInAs={me.value?.id} />
        </Route>
        <Route path="/spent-link">
          <SpentLink signedInAs={me.value?.id} />
        </Route>
        <Route>
          {contact === 'signed-out' ? (
            <SignedOut />
          ) : me.value ? (
            <Me value={me.value}>
              <Shell />
            </Me>
          ) : (
            <Doorway>
              {me.error ? <Failure error={me.error} retry={() => location.reload()} /> : <Loading />}
            </Doorway>
          )}
        </Route>
      </Switch>
      <Toasts />
    </Router>
  );
}

/** However the session ended: in this tab or another, by a revocation, or with time. */
function SignedOut(): ReactNode {
  useEffect(() => void keepOnlyFor(null), []);
  return <SignIn />;
}
