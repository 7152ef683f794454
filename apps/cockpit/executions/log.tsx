import { ArrowDown } from 'lucide-react';
import { useMemo, useRef, type ReactNode } from 'react';
import { defer, map, type Observable } from 'rxjs';
import { Virtualizer } from 'virtua';
import { isFinal, type ExecutionView, type LogStream } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useObserved } from '../api/use-observed.js';
import { Button } from '../ui/button.js';
import { Meter } from '../ui/meter.js';
import { count } from '../ui/quantities.js';
import { Failure } from '../ui/states.js';
import { useFollowEnd } from '../ui/use-follow-end.js';

/** The height of a `.log-line` that does not wrap. */
const LINE_HEIGHT_PX = 20;
/** Fewer events than this behind the view is the usual lag of a live log, not a backlog. */
const BACKLOG_EVENTS = 500;

interface LogSoFar {
  /** Grows in place, since a copy for each line would take quadratic time. */
  lines: { stream: LogStream; message: string }[];
  length: number;
  sequence: number;
}

function logOf(execution: string): Observable<LogSoFar> {
  return defer(() => {
    const lines: LogSoFar['lines'] = [];
    return client.followExecution(execution).pipe(
      map((event) => {
        if (event.type === 'execution.log') lines.push(event.data);
        return { lines, length: lines.length, sequence: event.sequence };
      }),
    );
  });
}

export function Log({ execution: { id, state, last_sequence } }: { execution: ExecutionView }): ReactNode {
  const { value, error } = useObserved(useMemo(() => logOf(id), [id]));
  const { lines = [], length = 0, sequence = 0 } = value ?? {};
  const rows = useMemo(() => ({ length }), [length]);
  const scroller = useRef<HTMLDivElement>(null);
  const { isFollowing, follow } = useFollowEnd(scroller);
  const isLoading = !value || last_sequence - sequence > BACKLOG_EVENTS;
  return (
    <section className="log">
      <div className="section-head">
        <h2>Log</h2>
        {isLoading && !error && <Meter label="Loading the log" done={sequence} total={last_sequence} />}
        <span className="muted figure">{count(length, 'line')}</span>
      </div>
      {error && <Failure error={error} />}
      {length === 0 && !isLoading && (
        <p className="log-empty">{isFinal(state) ? 'It logged nothing.' : 'Nothing is logged yet.'}</p>
      )}
      <div ref={scroller} className="log-scroller" tabIndex={0} role="region" aria-label="Log">
        <Virtualizer data={rows} itemSize={LINE_HEIGHT_PX} bufferSize={400}>
          {(_, index) => (
            <div key={index} className="log-line" data-stream={lines[index]?.stream} data-number={index + 1}>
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
