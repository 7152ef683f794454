import { useCallback, type ReactNode } from 'react';
import { useLocationProperty } from 'wouter/use-browser-location';
import { client } from '../api/client.js';
import { useAnswer } from '../api/use-answer.js';
import { Button } from '../ui/button.js';
import { Failure, Loading } from '../ui/states.js';
import { Doorway, SpentLink } from './sign-in.js';

/** It waits for a press, since some link checkers run a page's scripts. */
export function Join({ signedInAs }: { signedInAs: string | undefined }): ReactNode {
  const code = useLocationProperty(() => location.hash.slice(1));
  const { value: actor, error, reload } = useAnswer(useCallback(() => client.lookUpInvitation(code), [code]));
  const accept = async (): Promise<void> => {
    await client.acceptInvitation(code);
    sessionStorage.clear();
    location.replace('/cockpit');
  };
  if (error?.code === 'unauthenticated' || error?.code === 'invalid_input')
    return <SpentLink signedInAs={signedInAs} />;
  if (!actor) return <Doorway>{error ? <Failure error={error} retry={reload} /> : <Loading />}</Doorway>;
  return (
    <Doorway title="You are invited to Decklog">
      <p>This link works once, so continue in the browser that you mean to use.</p>
      {signedInAs !== undefined && signedInAs !== actor.id && (
        <p>
          This browser is signed in as {signedInAs} now. If the link is for someone else, send it to them.
        </p>
      )}
      <Button tone="primary" action={accept}>
        {`Sign in as ${actor.id}`}
      </Button>
    </Doorway>
  );
}
