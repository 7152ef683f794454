import { ListChecks, Plus } from 'lucide-react';
import { useCallback, useState, type ReactNode } from 'react';
import { client } from '../api/client.js';
import { Screen } from '../screen/screen.js';
import { useChoice } from '../ui/address.js';
import { Button } from '../ui/button.js';
import { Filter } from '../ui/fields.js';
import { PagedList } from '../ui/paged-list.js';
import { Empty } from '../ui/states.js';
import { stateOptions, WorkLink } from '../ui/status.js';
import { NewTask } from './new-task.js';
import { workOfTask } from './task-work.js';

const TASK_STATES = stateOptions('queued', 'running', 'stopping', 'completed', 'failed', 'cancelled');

const PERIODS = {
  today: { label: 'Today', daysAgo: 0 },
  yesterday: { label: 'Since yesterday', daysAgo: 1 },
  week: { label: 'Last 7 days', daysAgo: 6 },
};

/** In this device's time zone. */
function startOf(period: keyof typeof PERIODS): string {
  const now = new Date();
  return new Date(now.getFullYear(), now.getMonth(), now.getDate() - PERIODS[period].daysAgo).toISOString();
}

export default function TasksScreen(): ReactNode {
  const state = useChoice('state', TASK_STATES);
  const period = useChoice('since', PERIODS);
  const [isSubmitting, setSubmitting] = useState(false);
  const load = useCallback(
    (cursor?: string) => client.listTasks({ state, since: period && startOf(period), cursor, limit: 30 }),
    [state, period],
  );
  const empty = (
    <Empty
      icon={ListChecks}
      title={state ? 'No task is in that state' : period ? 'No tasks in that time' : 'No tasks yet'}
    >
      <p>
        A task is a prompt and the checks that must pass. A worker runs both, and you can watch or step in.
      </p>
    </Empty>
  );
  return (
    <Screen
      title="Tasks"
      actions={
        <>
          <Filter label="State" name="state" value={state} options={TASK_STATES} all="All" />
          <Button tone="primary" icon={Plus} iconOnly="on-phone" onPress={() => setSubmitting(true)}>
            New task
          </Button>
        </>
      }
    >
      <div className="button-row">
        <Filter label="Time" name="since" value={period} options={PERIODS} all="Any time" />
      </div>
      <PagedList load={load} empty={empty}>
        {(task) => (
          <li key={task.id}>
            <WorkLink {...workOfTask(task)} />
          </li>
        )}
      </PagedList>
      {isSubmitting && <NewTask onClose={() => setSubmitting(false)} />}
    </Screen>
  );
}
