import { ListChecks, Plus } from 'lucide-react';
import { useCallback, useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import { client } from '../api/client.js';
import { Screen } from '../screen/screen.js';
import { useChoice } from '../ui/address.js';
import { Badge } from '../ui/badge.js';
import { Button } from '../ui/button.js';
import { Filter } from '../ui/fields.js';
import { PagedList } from '../ui/paged-list.js';
import { count } from '../ui/quantities.js';
import { Empty } from '../ui/states.js';
import { Ago } from '../ui/time.js';
import { NewTask } from './new-task.js';
import { TASK_STATES } from './task-states.js';

export default function TasksScreen(): ReactNode {
  const state = useChoice('state', TASK_STATES);
  const [isSubmitting, setSubmitting] = useState(false);
  const load = useCallback((cursor?: string) => client.listTasks({ state, cursor, limit: 30 }), [state]);
  const empty = (
    <Empty icon={ListChecks} title={state ? `No ${state} tasks` : 'No tasks yet'}>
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
            <Link href={`/tasks/${task.id}`} className="row">
              <span className="row-main">
                <strong className="clipped">{task.title}</strong>
                <span className="byline">
                  <span className="clipped">{task.submitter}</span>
                  <Ago at={task.submittedAt} />
                  {task.attempts.length > 1 && <span>{count(task.attempts.length, 'attempt')}</span>}
                </span>
              </span>
              <Badge {...TASK_STATES[task.state]} />
            </Link>
          </li>
        )}
      </PagedList>
      {isSubmitting && <NewTask onClose={() => setSubmitting(false)} />}
    </Screen>
  );
}
