import { ListChecks } from 'lucide-react';
import { useMemo, type ReactNode } from 'react';
import { Link } from 'wouter';
import { isFinal, type ExecutionView } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { liveItem } from '../api/live-items.js';
import { useObserved } from '../api/use-observed.js';
import { ConversationButton } from '../conversation-list/conversation-list.js';
import { CodeBlock } from '../markdown/code-block.js';
import { Screen } from '../screen/screen.js';
import { Callout } from '../ui/callout.js';
import { Confirm } from '../ui/dialog.js';
import { Facts } from '../ui/facts.js';
import { Fold } from '../ui/fold.js';
import { Meter } from '../ui/meter.js';
import { Loaded } from '../ui/states.js';
import { stateOf, StatusBadge } from '../ui/status.js';
import { dateAndTime, Elapsed } from '../ui/time.js';
import { Log } from './log.js';
import { Timeline } from './timeline.js';
import './executions.css';

const SEVERITY_TONES = { info: 'neutral', warning: 'warning', error: 'bad' } as const;

export default function ExecutionScreen({ id }: { id: string }): ReactNode {
  const live = useObserved(
    useMemo(() => liveItem(() => client.getExecution(id), client.subscribe('executions', id)), [id]),
  );
  const execution = live.value;
  if (!execution)
    return (
      <Screen title="Execution">
        <Loaded from={live}>{() => null}</Loaded>
      </Screen>
    );
  const { title, capability, state, started_at, finished_at } = execution;
  return (
    <Screen
      fills
      title={title || capability}
      subtitle={
        <>
          <span role="status">
            <StatusBadge status={{ state: stateOf(state) }} />
          </span>
          {started_at && <Elapsed from={started_at} to={finished_at} />}
        </>
      }
      actions={!isFinal(state) && <Cancel execution={execution} />}
    >
      <div className="execution">
        <div className="execution-summary" tabIndex={0} role="region" aria-label="Summary">
          <Summary execution={execution} />
        </div>
        <Log execution={execution} />
      </div>
    </Screen>
  );
}

function Summary({ execution }: { execution: ExecutionView }): ReactNode {
  const { id, capability, repository, created_at, state, progress, error, input, output } = execution;
  const { steps = [], diagnostics = [], started_by, cancelled_by, task, conversation } = execution;
  return (
    <>
      {(task ?? conversation) && (
        <div className="button-row">
          {task && (
            <Link className="button" href={`/tasks/${task}`}>
              <ListChecks aria-hidden /> Task
            </Link>
          )}
          {conversation && <ConversationButton id={conversation} />}
        </div>
      )}
      {error && state === 'failed' && (
        <Callout tone="bad" title={error.message}>
          {error.suggestion}
        </Callout>
      )}
      {progress && state !== 'succeeded' && (
        <section>
          <div className="section-head">
            <h2>{progress.message || 'Progress'}</h2>
            <span className="muted figure">
              {progress.total ? `${progress.current} of ${progress.total}` : progress.current}
            </span>
          </div>
          {(progress.total || !isFinal(state)) && (
            <Meter label="Progress" done={progress.current} total={progress.total} />
          )}
        </section>
      )}
      {steps.length > 0 && <Timeline steps={steps} end={execution.finished_at} />}
      {diagnostics.length > 0 && (
        <section>
          <h2>Diagnostics</h2>
          {diagnostics.map(({ severity, code, summary, detail, suggestion }, index) => (
            <Callout key={index} tone={SEVERITY_TONES[severity]} title={summary}>
              <p className="verbatim">{[detail, suggestion].filter(Boolean).join('\n')}</p>
              <code>
                {severity}: {code}
              </code>
            </Callout>
          ))}
        </section>
      )}
      <section>
        <h2>Details</h2>
        <Facts
          of={{
            Kind: capability,
            Workspace: repository.name,
            Created: dateAndTime(created_at),
            'Started by': started_by,
            'Cancelled by': cancelled_by,
            Id: <code>{id}</code>,
          }}
        />
        {Object.entries({ Input: input, Output: output }).map(
          ([name, value]) =>
            value !== undefined &&
            value !== null && (
              <Fold key={name} className="aside" summary={name}>
                <CodeBlock code={JSON.stringify(value, null, 2)} language="json" />
              </Fold>
            ),
        )}
      </section>
    </>
  );
}

function Cancel({ execution: { id, cancellable, state } }: { execution: ExecutionView }): ReactNode {
  const blocked = !cancellable
    ? 'This execution does not take cancellation.'
    : state === 'cancelling'
      ? 'It has been asked to stop already.'
      : null;
  return (
    <Confirm
      button={{ children: 'Cancel…', blocked }}
      title="Cancel this execution?"
      submitLabel="Cancel execution"
      dismissLabel="Let it run"
      submit={() => client.cancelExecution(id)}
    >
      <p>Its process is asked to stop. It may still finish first.</p>
    </Confirm>
  );
}
