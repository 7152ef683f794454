import { useMemo, type ReactNode } from 'react';
import type { Task } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { liveItem } from '../api/live-items.js';
import { useObserved } from '../api/use-observed.js';
import { Screen } from '../screen/screen.js';
import { Badge } from '../ui/badge.js';
import { Callout } from '../ui/callout.js';
import { Confirm } from '../ui/dialog.js';
import { Facts } from '../ui/facts.js';
import { duration } from '../ui/quantities.js';
import { Loaded } from '../ui/states.js';
import { Ago, dateAndTime } from '../ui/time.js';
import { AttemptCard } from './attempt-card.js';
import { TASK_STATES } from './task-states.js';
import './tasks.css';

export default function TaskScreen({ id }: { id: string }): ReactNode {
  const live = useObserved(
    useMemo(() => liveItem(() => client.getTask(id), client.subscribe('tasks', id)), [id]),
  );
  const task = live.value;
  if (!task)
    return (
      <Screen title="Task">
        <Loaded from={live}>{() => null}</Loaded>
      </Screen>
    );
  const isOpen = ['queued', 'running', 'stopping'].includes(task.state);
  return (
    <Screen
      title={task.title}
      subtitle={
        <>
          <span role="status">
            <Badge {...TASK_STATES[task.state]} />
          </span>
          <Ago at={task.submittedAt} />
        </>
      }
      actions={isOpen && <Cancel task={task} />}
    >
      <section>
        <h2>Attempts</h2>
        {isOpen &&
          task.warnings.map((warning) => (
            <Callout key={warning} tone="warning">
              {warning}
            </Callout>
          ))}
        {task.state === 'queued' && (
          <Callout>
            {task.retryAt
              ? `The next attempt can start at ${dateAndTime(task.retryAt)}.`
              : 'Waiting for a worker.'}
          </Callout>
        )}
        {!isOpen && task.attempts.length === 0 && <p className="muted">No worker ever took it.</p>}
        {task.attempts
          .map((attempt, index) => <AttemptCard key={attempt.id} attempt={attempt} number={index + 1} />)
          .reverse()}
      </section>
      <section>
        <h2>What was asked</h2>
        <div className="card attempt">
          <p className="verbatim">{task.prompt}</p>
          <Facts
            of={{
              Checks: <pre>{task.checks.join('\n')}</pre>,
              'Run by': task.seat ?? 'One model call',
              Workspace: task.isolation === 'worktree' ? `${task.workspace}, in a worktree` : task.workspace,
              Limits: `${duration(task.timeoutSeconds * 1000)} an attempt, ${task.maxAttempts} at most`,
              Submitted: `${dateAndTime(task.submittedAt)} by ${task.submitter}`,
            }}
          />
        </div>
      </section>
    </Screen>
  );
}

function Cancel({ task }: { task: Task }): ReactNode {
  return (
    <Confirm
      button={{
        children: 'Cancel…',
        blocked: task.cancelRequested ? 'It has been asked to stop already.' : null,
      }}
      title="Cancel this task?"
      submitLabel="Cancel task"
      dismissLabel="Let it run"
      submit={() => client.cancelTask(task.id)}
    >
      <p>A running attempt’s agent is force-stopped, and no other attempt follows.</p>
    </Confirm>
  );
}
