import './changes.css';
import { FileCheck, FileX, MessageSquare, RefreshCw, Trash2 } from 'lucide-react';
import { use, useCallback, useEffect, useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { Checkout, Turn } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useAnswer } from '../api/use-answer.js';
import { Conversations, titleOf } from '../conversation-list/conversations.js';
import { Screen } from '../screen/screen.js';
import { choose, useAddress } from '../ui/address.js';
import { Button } from '../ui/button.js';
import { Callout } from '../ui/callout.js';
import { FormDialog } from '../ui/dialog.js';
import { Select } from '../ui/fields.js';
import { count } from '../ui/quantities.js';
import { Empty, Loaded } from '../ui/states.js';
import { dateAndTime } from '../ui/time.js';
import { FileCard } from './file-card.js';
import { LandPanel } from './land-panel.js';
import { useCheckout } from './use-checkout.js';

/** The files beyond it start folded, so that a large change opens at once. */
const FILES_OPEN_AT_FIRST = 10;
const SNAPSHOT_POLL_MS = 2000;

export default function ChangesScreen({ id }: { id: string }): ReactNode {
  const item = use(Conversations).value?.items.get(id);
  const checkout = useCheckout(id, item?.lastActivityAt);
  const turn = useAddress().get('turn') ?? '';
  const [round, setRound] = useState(0);
  const { value: known, reload } = checkout;
  const isRunning = item?.availability === 'available';
  // The snapshot at a turn's end comes after its last activity, and nothing announces it.
  useEffect(() => {
    if (!isRunning || known?.turns.at(-1)?.changed !== null) return;
    const timer = setTimeout(reload, SNAPSHOT_POLL_MS);
    return () => clearTimeout(timer);
  }, [isRunning, known, reload]);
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
            <Files
              key={`${id} ${turn}`}
              id={id}
              turn={turn ? Number(turn) : undefined}
              revision={JSON.stringify([round, isRunning, value.turns.at(-1)])}
            />
          </section>
        )}
      </Loaded>
    </Screen>
  );
}

function labelOf({ turn, startedAt, changed }: Turn): string {
  return `Turn ${turn}, ${dateAndTime(startedAt)}${changed === false ? ' (no change)' : ''}`;
}

interface PlaceProps {
  id: string;
  checkout: Checkout;
  onRemoved: () => void;
}

function Place({ id, checkout: { isolation, branch }, onRemoved }: PlaceProps): ReactNode {
  const [isAsking, setAsking] = useState(false);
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
      <Button small icon={Trash2} iconOnly="on-phone" onPress={() => setAsking(true)}>
        Remove worktree…
      </Button>
      {isAsking && (
        <FormDialog
          title="Remove this worktree?"
          submitLabel="Remove"
          onClose={() => setAsking(false)}
          submit={() => client.checkouts.removeWorktree(id).then(onRemoved)}
        >
          <p>
            It is kept if it has uncommitted or unmerged work. Files that git ignores go with it. The diffs
            stay.
          </p>
        </FormDialog>
      )}
    </div>
  );
}

function Files({
  id,
  turn,
  revision,
}: {
  id: string;
  turn: number | undefined;
  revision: string;
}): ReactNode {
  const diff = useAnswer(
    useCallback(() => client.checkouts.changes(id, turn), [id, turn]),
    revision,
  );
  if (diff.error?.code === 'refused')
    return (
      <Empty icon={FileX} title="There is no diff">
        <p>
          {diff.error.message} {diff.error.suggestion}
        </p>
      </Empty>
    );
  return (
    <Loaded from={diff}>
      {({ files, unlistedFiles, missedTurns }) => (
        <>
          {missedTurns > 0 && (
            <Callout tone="warning">
              This starts at turn {missedTurns + 1}, the first with a snapshot.
            </Callout>
          )}
          {files.length === 0 ? (
            <Empty icon={FileCheck} title="Nothing has changed" />
          ) : (
            <h2>{count(files.length + unlistedFiles, 'file')}</h2>
          )}
          {files.map((file, index) => (
            <FileCard key={`${index} ${file.path}`} {...file} startsOpen={index < FILES_OPEN_AT_FIRST} />
          ))}
          {unlistedFiles > 0 && <Callout>Only the first {count(files.length, 'file')} are listed.</Callout>}
        </>
      )}
    </Loaded>
  );
}
