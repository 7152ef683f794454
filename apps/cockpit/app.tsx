import type { ReactNode } from 'react';
import { Route, Router, Switch } from 'wouter';
import { client, contact$ } from './api/client.js';
import { Me } from './api/me.js';
import { useAnswer } from './api/use-answer.js';
import { useCurrent } from './api/use-current.js';
import { Shell } from './shell/shell.js';
import { Join } from './sign-in/join.js';
import { Doorway, SignIn, SpentLink } from './sign-in/sign-in.js';
import { Failure, Loading } from './ui/states.js';
import { Toasts } from './ui/toasts.js';

const loadMe = client.me.bind(client);

export function App(): ReactNode {
  const me = useAnswer(loadMe);
  const isSignedOut = useCurrent(contact$) === 'signed-out';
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
          {isSignedOut ? (
            <SignIn />
          ) : me.value ? (
            <Me value={me.value}>
              <Shell />
            </Me>
          ) : (
            <Doorway>{me.error ? <Failure error={me.error} retry={me.reload} /> : <Loading />}</Doorway>
          )}
        </Route>
      </Switch>
      <Toasts />
    </Router>
  );
}
