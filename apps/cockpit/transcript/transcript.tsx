import { ArrowDown, MessageSquare } from 'lucide-react';
import { useEffect, useMemo, useRef, type ReactNode } from 'react';
import { Virtualizer } from 'virtua';
import { useAction } from '../api/use-action.js';
import { useJump, useSought } from '../search/use-sought.js';
import { useSession } from '../session/use-session.js';
import { Button } from '../ui/button.js';
import { Empty, Spinner } from '../ui/states.js';
import { useFollowEnd } from '../ui/use-follow-end.js';
import { useGrewAtStart } from '../ui/use-grew-at-start.js';
import { MarkView, Waiting } from './mark-view.js';
import { MessageView } from './message-view.js';
import { rowShowing, rowsOf } from './rows.js';
import './transcript.css';

/** The height of `.transcript-start`, which lies above the virtual list. */
const START_HEIGHT_PX = 36;
const TYPICAL_ROW_PX = 160;
const LOAD_AHEAD_PX = 1500;
const PAGE_ENTRIES = 100;

export function Transcript(): ReactNode {
  const { state } = useSession();
  if (state.transcript.messages.length > 0 || state.queue.length > 0) return <Messages />;
  return (
    <div className="transcript">
      <Empty icon={MessageSquare} title="Nothing has been said yet">
        <p>Everyone with access sees the agent’s work here as it happens.</p>
      </Empty>
    </div>
  );
}

function Messages(): ReactNode {
  const { session, state, continueAs } = useSession();
  const { messages, olderCursor } = state.transcript;
  const { rows, outcomes, nested } = useMemo(() => rowsOf(messages, state.marks), [messages, state.marks]);
  const scroller = useRef<HTMLDivElement>(null);
  const { isFollowing, follow, leaveEnd } = useFollowEnd(scroller);
  const sought = useSought('message');
  const soughtRow = sought === null ? -1 : rowShowing({ rows, outcomes, nested }, sought);
  const list = useJump(sought, soughtRow, leaveEnd);
  const isSeeking = sought !== null && soughtRow < 0;
  const older = useAction();
  const grewAtStart = useGrewAtStart(rows.length, rows[0]?.id);

  const loadOlderIfNear = (): void => {
    const { scrollTop = 0, scrollHeight = 0, clientHeight = 0 } = scroller.current ?? {};
    const isNear = isFollowing ? scrollHeight <= clientHeight : scrollTop < LOAD_AHEAD_PX;
    // A page that has come but is not shown yet has already moved the cursor.
    const isShown = olderCursor === session.state.transcript.olderCursor;
    if ((isNear || isSeeking) && isShown && olderCursor !== null && !older.error)
      older.run(() => session.loadOlder(PAGE_ENTRIES));
  };
  useEffect(() => {
    const frame = requestAnimationFrame(loadOlderIfNear);
    return () => cancelAnimationFrame(frame);
  });

  const justSent = state.view?.controlMode === 'controller' && state.queue.at(-1)?.id;
  useEffect(() => {
    if (justSent) follow();
  }, [justSent, follow]);

  const retry = (): void => {
    older.run(() => session.loadOlder(PAGE_ENTRIES));
    // Only a new first page brings a new cursor.
    if (older.error?.code.startsWith('cursor-')) continueAs(state.connection);
  };
  return (
    <div className="transcript">
      <div ref={scroller} className="transcript-scroller" tabIndex={0} role="region" aria-label="Messages">
        <div className="transcript-start">
          {older.isPending && (
            <>
              <Spinner /> Loading earlier messages…
            </>
          )}
          {older.error && (
            <Button small onPress={retry}>
              Earlier messages did not load. Try again
            </Button>
          )}
        </div>
        <Virtualizer
          ref={list}
          data={rows}
          shift={grewAtStart}
          startMargin={START_HEIGHT_PX}
          itemSize={TYPICAL_ROW_PX}
          bufferSize={300}
          onScroll={loadOlderIfNear}
        >
          {(row, index) =>
            'details' in row ? (
              <MarkView key={row.id} mark={row} isSought={index === soughtRow} />
            ) : (
              <MessageView
                key={row.id}
                message={row}
                conversation={session.conversation}
                outcomes={outcomes}
                nested={nested}
                calls={state.calls}
                isSought={index === soughtRow}
              />
            )
          }
        </Virtualizer>
        <div className="transcript-end">
          <Waiting />
        </div>
      </div>
      {!isFollowing && (
        <div className="to-end">
          <Button small icon={ArrowDown} onPress={follow}>
            Latest
          </Button>
        </div>
      )}
    </div>
  );
}
