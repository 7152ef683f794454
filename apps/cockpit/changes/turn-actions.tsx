import { Download, GitFork, Undo2 } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import { INCOMPLETE_LINE, leftInWords, type Checkout } from '../../../libs/client/index.js';
import type { Undone } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { enterNew } from '../conversation-list/start-conversation.js';
import { choose } from '../ui/address.js';
import { Button } from '../ui/button.js';
import { Callout } from '../ui/callout.js';
import { Confirm } from '../ui/dialog.js';
import { count } from '../ui/quantities.js';
import { notify } from '../ui/toasts.js';

interface TurnActionsProps {
  id: string;
  checkout: Checkout;
  /** The one that is shown, unless that is the whole change. */
  turn: number | undefined;
  maySend: boolean;
  reload: () => void;
}

export function TurnActions({ id, checkout, turn, maySend, reload }: TurnActionsProps): ReactNode {
  const { isMember } = useMe();
  const [, navigate] = useLocation();
  const [undone, setUndone] = useState<Undone | null>(null);
  const undo = async (to: number | undefined): Promise<void> => {
    setUndone(await client.checkouts.undo(id, to).finally(reload));
    choose({ turn: '' });
  };
  const fork = async (): Promise<void> =>
    navigate(await enterNew((await client.checkouts.fork(id, { at: turn })).conversation));
  const to = turn ?? checkout.turns.findLast(({ changed }) => changed !== false)?.turn;
  const left = undone ? leftInWords(undone) : [];
  return (
    <>
      <div className="turn-actions">
        <Button small icon={Download} action={() => download(id, turn)}>
          Download patch
        </Button>
        {maySend && to !== undefined && (
          <Confirm
            button={{ small: true, icon: Undo2, children: 'Undo…' }}
            isDrastic={false}
            title={`Put the files back as they were before turn ${to}?`}
            submitLabel="Undo"
            submit={() => undo(to)}
          >
            <p>
              Ignored files, commits, and whatever anyone changed between or after the turns stay as they are.
              The agent is told with its next prompt. You can take this back.
            </p>
            {checkout.isolation === 'shared' && <p>What others changed during those turns is undone too.</p>}
          </Confirm>
        )}
        {maySend && isMember && checkout.turns.length > 0 && (
          <Confirm
            button={{ small: true, icon: GitFork, children: 'Fork…' }}
            isDrastic={false}
            title={`Fork at the end of ${turn ? `turn ${turn}` : 'the last turn'}?`}
            submitLabel="Fork"
            submit={fork}
          >
            <p>
              A new agent starts in its own worktree, with the files and the memory of then. This one is left
              alone.
            </p>
          </Confirm>
        )}
      </div>
      {undone && (
        <Callout
          tone={left.length > 0 ? 'warning' : 'good'}
          role="status"
          title={`Put ${count(undone.restored, 'file')} back as before turn ${undone.to}`}
          onDismiss={() => setUndone(null)}
        >
          {left.length > 0 && <p className="left-files">{['Not restored:', ...left].join('\n')}</p>}
          {undone.restored > 0 && (
            <Button small action={() => undo(undone.turn)}>
              Take it back
            </Button>
          )}
        </Callout>
      )}
    </>
  );
}

/** It is fetched first, so that a failure is told of, and not saved as the patch. */
async function download(id: string, turn: number | undefined): Promise<void> {
  const patch = await client.checkouts.diff(id, turn);
  if (patch === '') throw new Error('Nothing has changed.');
  const href = URL.createObjectURL(new Blob([patch], { type: 'text/x-diff' }));
  const name = `${id.slice(0, 8)}${turn ? `-turn-${turn}` : ''}.patch`;
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
  if (INCOMPLETE_LINE.test(patch)) notify('The patch is incomplete. Its first lines say why.');
}
