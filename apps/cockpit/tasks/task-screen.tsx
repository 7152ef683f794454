import { useMemo, useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import { NEXT_STEP_LABELS, spentInWords, type Task } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { liveItem } from '../api/live-items.js';
import { useMe } from '../api/me.js';
import { useObserved } from '../api/use-observed.js';
import { DollarsField, dollarsIn } from '../budgets/budgets.js';
import { useListed } from '../conversation-list/conversations.js';
import { Screen } from '../screen/screen.js';
import { Button } from '../ui/button.js';
import { Callout } from '../ui/callout.js';
import { Confirm } from '../ui/dialog.js';
import { Facts } from '../ui/facts.js';
import { Select } from '../ui/fields.js';
import { count, duration } from '../ui/quantities.js';
import { Loaded } from '../ui/states.js';
import { Since, STATUS_TONES, StatusBadge } from '../ui/status.js';
import { dateAndTime } from '../ui/time.js';
import { LandPanel } from '../changes/land-panel.js';
import { AttemptCard } from './attempt-card.js';
import { NewTask } from './new-task.js';
import { Outcome } from './outcome.js';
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
            <StatusBadge status={task.status} />
          </span>
          <Since status={task.status} />
        </>
      }
      actions={isOpen && <Cancel task={task} />}
    >
      <WhatNext task={task} />
      <Outcome task={task} />
      <section>
        <h2>Attempts</h2>
        {isOpen &&
          task.warnings.map((warning) => (
            <Callout key={warning} tone="warning">
              {warning}
            </Callout>
          ))}
        {task.attempts.length === 0 && <p className="muted">No worker has taken it.</p>}
        {task.state === 'queued' && task.retryAt && (
          <p className="muted">The next can start at {dateAndTime(task.retryAt)}.</p>
        )}
        {task.attempts
          .map((attempt, index) => (
            <AttemptCard key={attempt.id} task={task} attempt={attempt} number={index + 1} />
          ))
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
              Workspace:
                task.isolation === 'worktree'
                  ? `${task.workspace}, in a worktree${task.ref ? ` from ${task.ref}` : ''}`
                  : task.workspace,
              Limits: `${duration(task.timeoutSeconds * 1000)} an attempt, ${task.maxAttempts} at most, each with ${count(task.fixRounds, 'fix round')}`,
              After:
                task.after.length === 0
                  ? null
                  : task.after.map((other) => (
                      <Link key={other} className="clipped" href={`/tasks/${other}`}>
                        {other}{' '}
                      </Link>
                    )),
              Then: task.land && (task.land === 'pr' ? 'Open a pull request' : 'Land it'),
              Id: <code>{task.id}</code>,
              Submitted: `${dateAndTime(task.submittedAt)} by ${task.submitter}`,
            }}
          />
        </div>
      </section>
    </Screen>
  );
}

/** The other steps that a status names are on the page already. */
function WhatNext({ task }: { task: Task }): ReactNode {
  const [isSubmitting, setSubmitting] = useState(false);
  const { state, reason, next } = task.status;
  const conversation = task.attempts.at(-1)?.conversation;
  const step = next.find((one) => one === 'answer-approval' || one === 'open-conversation');
  const canOpen = useListed(conversation).value !== undefined;
  const tone = STATUS_TONES[state];
  if (!reason && !next.includes('retry')) return null;
  return (
    <section aria-label="Status">
      {reason && <Callout tone={tone === 'busy' ? 'neutral' : tone}>{reason}</Callout>}
      <div className="button-row">
        {conversation && step && step === next[0] && state !== 'working' && (
          <Link className="button" data-tone="primary" href={`/conversations/${conversation}`}>
            {NEXT_STEP_LABELS[step]}
          </Link>
        )}
        {conversation && next.includes('review') && canOpen && (
          <Link className="button" href={`/conversations/${conversation}/changes`}>
            {NEXT_STEP_LABELS.review}
          </Link>
        )}
        {task.blockedBy && (
          <Link className="button" href={`/tasks/${task.blockedBy}`}>
            Open that task
          </Link>
        )}
        {next.includes('retry') && <Retry task={task} />}
        {next.includes('submit-again') && (
          <Button onPress={() => setSubmitting(true)}>{NEXT_STEP_LABELS['submit-again']}</Button>
        )}
      </div>
      {conversation && next.includes('review') && <LandPanel id={conversation} workspace={task.workspace} />}
      {isSubmitting && <NewTask like={task} onClose={() => setSubmitting(false)} />}
    </section>
  );
}

function Retry({ task }: { task: Task }): ReactNode {
  const me = useMe();
  const mayRetry = me.id === task.submitter || me.role === 'admin';
  return (
    <Confirm
      button={{
        children: 'Retry…',
        tone: 'primary',
        blocked: mayRetry ? null : 'Only its submitter or an admin may retry it.',
      }}
      title="Retry this task"
      submitLabel="Retry"
      isDrastic={false}
      submit={(field) =>
        client.retryTask(task.id, { afresh: field('start') === 'afresh', budget: dollarsIn(field('budget')) })
      }
    >
      {task.attempts.some(({ conversation }) => conversation) && (
        <Select label="Start" name="start">
          <option value="go-on">From its work so far</option>
          <option value="afresh">Afresh, from nothing</option>
        </Select>
      )}
      <DollarsField label="Budget" name="budget" value={task.budget} placeholder="As it is" />
      <p className="muted">It has spent {spentInWords(task.spent, task.budget)}, which counts.</p>
    </Confirm>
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
