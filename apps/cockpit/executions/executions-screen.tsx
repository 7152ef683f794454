import { Activity } from 'lucide-react';
import { useCallback, type ReactNode } from 'react';
import type { ExecutionView } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { Screen } from '../screen/screen.js';
import { useChoice } from '../ui/address.js';
import { Copyable } from '../ui/copy-button.js';
import { Filter } from '../ui/fields.js';
import { Meter } from '../ui/meter.js';
import { PagedList } from '../ui/paged-list.js';
import { duration } from '../ui/quantities.js';
import { Empty } from '../ui/states.js';
import { stateOptions, WorkLink } from '../ui/status.js';
import { workOfExecution } from './execution-work.js';

const EXECUTION_STATES = stateOptions('queued', 'running', 'cancelling', 'succeeded', 'failed', 'cancelled');

export default function ExecutionsScreen(): ReactNode {
  const state = useChoice('state', EXECUTION_STATES);
  const load = useCallback(
    async (cursor?: string) => {
      const { executions, nextCursor } = await client.listExecutions({ state, cursor, limit: 30 });
      return { items: executions, nextCursor };
    },
    [state],
  );
  const empty = (
    <Empty icon={Activity} title={state ? 'No execution is in that state' : 'No executions yet'}>
      <p>Builds, scripts, task attempts and agents’ runs appear here. Any command can be one:</p>
      <Copyable text="decklog run -- npm test" label="Copy command" />
    </Empty>
  );
  return (
    <Screen
      title="Executions"
      actions={<Filter label="State" name="state" value={state} options={EXECUTION_STATES} all="All" />}
    >
      <PagedList load={load} empty={empty}>
        {(execution) => <ExecutionRow key={execution.id} execution={execution} />}
      </PagedList>
    </Screen>
  );
}

function ExecutionRow({ execution }: { execution: ExecutionView }): ReactNode {
  const { state, progress, duration_ms } = execution;
  return (
    <li>
      <WorkLink {...workOfExecution(execution)}>
        <span className="wide-only muted figure">
          {state === 'running' && progress?.total ? (
            <Meter label="Progress" done={progress.current} total={progress.total} />
          ) : (
            duration_ms !== undefined && duration_ms !== null && `took ${duration(duration_ms)}`
          )}
        </span>
      </WorkLink>
    </li>
  );
}
