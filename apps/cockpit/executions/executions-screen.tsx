import { Activity } from 'lucide-react';
import { useCallback, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { ExecutionView } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { Screen } from '../screen/screen.js';
import { useChoice } from '../ui/address.js';
import { Badge } from '../ui/badge.js';
import { Copyable } from '../ui/copy-button.js';
import { Filter } from '../ui/fields.js';
import { Meter } from '../ui/meter.js';
import { PagedList } from '../ui/paged-list.js';
import { Empty } from '../ui/states.js';
import { Ago, Elapsed } from '../ui/time.js';
import { EXECUTION_STATES } from './execution-states.js';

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
    <Empty icon={Activity} title={state ? `No ${state} executions` : 'No executions yet'}>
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
  const { id, title, capability, state, progress, created_at, started_at, finished_at } = execution;
  return (
    <li>
      <Link href={`/executions/${id}`} className="row">
        <span className="row-main">
          <strong className="clipped">{title || capability}</strong>
          <span className="byline">
            <span className="clipped">{capability}</span>
            <Ago at={created_at} />
            {started_at && <Elapsed from={started_at} to={finished_at} />}
          </span>
        </span>
        {state === 'running' && progress?.total ? (
          <span className="wide-only">
            <Meter label="Progress" done={progress.current} total={progress.total} />
          </span>
        ) : null}
        <Badge {...EXECUTION_STATES[state]} />
      </Link>
    </li>
  );
}
