import { ArrowDown, Download } from 'lucide-react';
import { useMemo, useRef, useState, type ReactNode } from 'react';
import { concat, switchMap } from 'rxjs';
import { Virtualizer } from 'virtua';
import { isFinal, type ExecutionView } from '../../../libs/client/index.js';
import { useObserved } from '../api/use-observed.js';
import { withholdings$ } from '../api/withheld.js';
import { useJump, useSought } from '../search/use-sought.js';
import { Button } from '../ui/button.js';
import { Meter } from '../ui/meter.js';
import { count } from '../ui/quantities.js';
import { Failure } from '../ui/states.js';
import { useFollowEnd } from '../ui/use-follow-end.js';
import { useGrewAtStart } from '../ui/use-grew-at-start.js';
import { LogFind } from './log-find.js';
import { logOf } from './log-lines.js';

/** The height of a `.log-line` that does not wrap. */
const LINE_HEIGHT_PX = 20;

export function Log({ execution: { id, state, last_sequence } }: { execution: ExecutionView }): ReactNode {
  const [log$] = useState(() =>
    withholdings$.pipe(
      switchMap((_, index) => concat(index > 0 ? [undefined] : [], logOf(id, last_sequence))),
    ),
  );
  const { value, error } = useObserved(log$);
  const { lines = [], length = 0, readShare = 0 } = value ?? {};
  const rows = useMemo(() => ({ length }), [length]);
  const grewAtStart = useGrewAtStart(length, length > 0 ? lines[0]?.sequence : undefined);
  const scroller = useRef<HTMLDivElement>(null);
  const { isFollowing, follow, leaveEnd } = useFollowEnd(scroller);
  const sought = useSought('event');
  const hasSought = sought !== null && (lines[length - 1]?.sequence ?? 0) >= Number(sought);
  const soughtRow = useMemo(
    () => (hasSought ? lines.findIndex(({ sequence }) => sequence === Number(sought)) : -1),
    [lines, sought, hasSought],
  );
  const list = useJump(sought, soughtRow, leaveEnd);
  const isWhole = readShare === 1;
  return (
    <section className="log">
      <div className="section-head">
        <h2>Log</h2>
        {isWhole ? (
          <span className="muted figure">{count(length, 'line')}</span>
        ) : (
          !error && <Meter label="Loading earlier lines" done={readShare} total={1} />
        )}
        <LogFind lines={lines} length={length} />
        <a
          className="button"
          data-tone="quiet"
          data-small
          data-icon-only="always"
          title="Download"
          download
          href={`/api/v1/executions/log?id=${id}`}
        >
          <Download aria-hidden />
          <span className="button-label">Download</span>
        </a>
      </div>
      {error && <Failure error={error} />}
      {length === 0 && isWhole && (
        <p className="log-empty">{isFinal(state) ? 'It logged nothing.' : 'Nothing is logged yet.'}</p>
      )}
      <div ref={scroller} className="log-scroller" tabIndex={0} role="region" aria-label="Log">
        <Virtualizer ref={list} data={rows} shift={grewAtStart} itemSize={LINE_HEIGHT_PX} bufferSize={400}>
          {(_, index) => (
            <div
              key={lines[index]?.sequence}
              className="log-line"
              data-sought={index === soughtRow || undefined}
              data-stream={lines[index]?.stream}
              data-number={isWhole ? index + 1 : undefined}
            >
              {lines[index]?.message}
            </div>
          )}
        </Virtualizer>
      </div>
      {!isFollowing && (
        <div className="to-end">
          <Button small icon={ArrowDown} onPress={follow}>
            Latest
          </Button>
        </div>
      )}
    </section>
  );
}
