import type { ReactNode } from 'react';
import type { ExecutionStep } from '../../../libs/client/index.js';
import type { Status } from '../ui/badge.js';
import { Elapsed } from '../ui/time.js';

const STEP_STATES: Record<ExecutionStep['state'], Status> = {
  running: { tone: 'busy', label: 'Working' },
  completed: { tone: 'good', label: '' },
  failed: { tone: 'bad', label: 'Failed' },
};
const UNFINISHED: Status = { tone: 'neutral', label: 'Unfinished' };

/** `end` is when the execution ended, if it has. A step that was still open then is not running. */
export function Timeline({ steps, end }: { steps: ExecutionStep[]; end?: string | null }): ReactNode {
  return (
    <section>
      <h2>Steps</h2>
      <ol className="timeline">
        {steps.map(({ name, title, state, started_at, finished_at, detail }, index) => {
          const { tone, label } = end && state === 'running' ? UNFINISHED : STEP_STATES[state];
          return (
            <li key={`${index} ${name}`}>
              <span className="dot" data-tone={tone} />
              <span>{title}</span>
              <span className="byline">
                {label && <span data-tone={tone}>{label}</span>}
                <Elapsed from={started_at} to={finished_at ?? end} />
              </span>
              {detail && <p className="muted">{detail}</p>}
            </li>
          );
        })}
      </ol>
    </section>
  );
}
