import './sign-in.css';
import type { ReactNode } from 'react';
import logo from '../ui/logo.svg';
import { SingleSignOn } from './single-sign-on.js';

export function Doorway({ title = 'Decklog', children }: { title?: string; children: ReactNode }): ReactNode {
  return (
    <main className="doorway">
      <img src={logo} alt="" />
      <h1>{title}</h1>
      {children}
    </main>
  );
}

export function SignIn(): ReactNode {
  return (
    <Doorway title="Sign in to Decklog">
      <SingleSignOn />
      <p>Decklog keeps no passwords. A one-time link signs you in.</p>
      <WaysToALink />
    </Doorway>
  );
}

export function SpentLink({ signedInAs }: { signedInAs: string | undefined }): ReactNode {
  return (
    <Doorway title="This link no longer works">
      <p>A link works once. This one was used, was revoked, or has expired.</p>
      {signedInAs !== undefined && (
        <a href="/cockpit" className="button" data-tone="primary">
          Continue as {signedInAs}
        </a>
      )}
      <WaysToALink />
    </Doorway>
  );
}

function WaysToALink(): ReactNode {
  return (
    <dl className="card ways">
      <dt>From a terminal</dt>
      <dd>
        Run <code>decklog login --browser</code>. The server also prints a link when it starts.
      </dd>
      <dt>From another device</dt>
      <dd>Where you are signed in, open “Tokens and devices” in your account menu.</dd>
      <dt>From an admin</dt>
      <dd>They can make you one under “People”.</dd>
    </dl>
  );
}
