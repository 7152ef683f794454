import { Building2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { client } from '../api/client.js';
import { useAnswer } from '../api/use-answer.js';
import { Button } from '../ui/button.js';

const lookUp = (): Promise<{ provider: string | null }> => client.request('GET single-sign-on');

/** Nothing, where it is not set up. `connect` is for one who is signed in already. */
export function SingleSignOn({ connect = false }: { connect?: boolean }): ReactNode {
  const provider = useAnswer(lookUp).value?.provider;
  const begin = async (): Promise<void> =>
    location.assign((await client.request('POST single-sign-on', { body: { connect } })).url);
  return (
    provider && (
      <Button tone={connect ? 'plain' : 'primary'} icon={Building2} action={begin}>
        {connect ? 'Connect single sign-on' : 'Use single sign-on'}
      </Button>
    )
  );
}
