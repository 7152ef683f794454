import { FolderMinus, MessageSquare, RefreshCw } from 'lucide-react';
import { useEffect, useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { Checkout, Turn } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { titleOf, useListed } from '../conversation-list/conversations.js';
import { Screen } from '../screen/screen.js';
import { choose, useAddress } from '../ui/address.js';
import { Button } from '../ui/button.js';
import { Confirm } from '../ui/dialog.js';
import { Select } from '../ui/fields.js';
import { Loaded } from '../ui/states.js';
import { dateAndTime } from '../ui/time.js';
import { maySendIn, SendComments, useReviewing } from './comments.js';
import { Files } from './files.js';
import { LandPanel } from './land-panel.js';
import { TurnActions } from './turn-actions.js';
import { useCheckout } from './use-checkout.js';
import './changes.css';

const SNAPSHOT_POLL_MS = 2000;

export default function ChangesScreen({ id }: { id: string }): ReactNode {
  const item = useListed(id).value;
  const checkout = useCheckout(id, item?.lastActivityAt);
  const turn = useAddress().get('turn') ?? '';
  const shown = turn ? Number(turn) : undefined;
  const [round, setRound] = useState(0);
  const { value: known, reload } = checkout;
  const isRunning = item?.availability === 'available';
  // The snapshot at a turn's end comes after its last activity, and nothing announces it.
  useEffect(() => {
    if (!isRunning || known?.turns.at(-1)?.changed !== null) return;
    const timer = setTimeout(reload, SNAPSHOT_POLL_MS);
    return () => clearTimeout(timer);
  }, [isRunning, known, reload]);
  const review = useReviewing(id, maySendIn(item));
  const refresh = (): void => {
    reload();
    setRound(round + 1);
  };
  return (
    <Screen
      title="Changes"
      subtitle={item && <span className="clipped">{titleOf(item)}</span>}
      actions={
        <>
          <Button tone="quiet" icon={RefreshCw} iconOnly="always" onPress={refresh}>
            Refresh
          </Button>
          <Link className="button" href={`/conversations/${id}`}>
            <MessageSquare aria-hidden /> Conversation
          </Link>
        </>
      }
    >
      <Loaded from={checkout}>
        {(value) => (
          <section>
            <Place id={id} checkout={value} onRemoved={reload} />
            {value.isolation === 'worktree' && <LandPanel key={id} id={id} onSettled={reload} />}
            <Select label="Show" value={turn} onChange={({ target }) => choose({ turn: target.value })}>
              <option value="">The whole change</option>
              {value.turns.map((one) => (
                <option key={one.turn} value={one.turn}>
                  {labelOf(one)}
                </option>
              ))}
            </Select>
            <TurnActions
              key={`${id} actions`}
              id={id}
              checkout={value}
              turn={shown}
              maySend={review.maySend}
              reload={reload}
            />
            <Files
              key={`${id} ${turn}`}
              review={review}
              turn={shown}
              revision={JSON.stringify([round, isRunning, value.branch, value.turns.at(-1)])}
            />
            <SendComments review={review} />
          </section>
        )}
      </Loaded>
    </Screen>
  );
}

function labelOf({ turn, startedAt, changed, undoes }: Turn): string {
  const what = undoes ? `: undo to before turn ${undoes}` : '';
  return `Turn ${turn}${what}, ${dateAndTime(startedAt)}${changed === false ? ' (no change)' : ''}`;
}

interface PlaceProps {
  id: string;
  checkout: Checkout;
  onRemoved: () => void;
}

function Place({ id, checkout: { isolation, branch }, onRemoved }: PlaceProps): ReactNode {
  if (isolation === 'shared')
    return (
      <p className="muted">The agent works in the workspace’s own folder, so edits by others show too.</p>
    );
  if (branch === null) return <p className="muted">It has no worktree now. Resuming the agent makes one.</p>;
  return (
    <div className="section-head">
      <p>
        Branch <code>{branch}</code>
      </p>
      <Confirm
        button={{ children: 'Remove worktree…', small: true, icon: FolderMinus, iconOnly: 'on-phone' }}
        isDrastic={false}
        title="Remove this worktree?"
        submitLabel="Remove"
        submit={() => client.checkouts.removeWorktree(id).then(onRemoved)}
      >
        <p>
          It is kept if it has uncommitted or unmerged work. Files that git ignores go with it. The diffs
          stay.
        </p>
      </Confirm>
    </div>
  );
}
