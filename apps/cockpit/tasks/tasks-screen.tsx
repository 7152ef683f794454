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

export default function TasksScreen(): ReactNode {
  const state = useChoice('state', TASK_STATES);
  const [isSubmitting, setSubmitting] = useState(false);
  const load = useCallback((cursor?: string) => client.listTasks({ state, cursor, limit: 30 }), [state]);
  const empty = (
    <Empty icon={ListChecks} title={state ? 'No task is in that state' : 'No tasks yet'}>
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
