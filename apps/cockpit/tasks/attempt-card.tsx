import { Activity, FileDiff } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Attempt, ResultStatus, RoundCheck, Task } from '../../../libs/client/index.js';
import { ConversationButton } from '../conversation-list/conversation-list.js';
import { useListed } from '../conversation-list/conversations.js';
import { Markdown } from '../markdown/markdown.js';
import { useSought } from '../search/use-sought.js';
import { Callout } from '../ui/callout.js';
import { Fold, Unfolded } from '../ui/fold.js';
import { count } from '../ui/quantities.js';
import { stateOf, StatusBadge } from '../ui/status.js';
import { Elapsed } from '../ui/time.js';

/** The task's status tells of its latest attempt alone. */
const ENDINGS: Partial<Record<ResultStatus | Attempt['state'], string>> = {
  resumed: 'resumed by the next',
  lapsed: 'its worker fell silent',
  refused: 'the agent refused',
  timed_out: 'it ran out of time',
  provider_error: 'the model gave an error',
  invalid_output: 'its answer was not valid',
};

const bringIntoView = (card: Element | null): void => card?.scrollIntoView({ block: 'nearest' });

export function AttemptCard({
  task,
  attempt,
  number,
}: {
  task: Task;
  attempt: Attempt;
  number: number;
}): ReactNode {
  const { worker, startedAt, endedAt, checks, result, conversation, execution } = attempt;
  const canOpen = useListed(attempt.conversation).value !== undefined;
  const ending = result?.status ?? attempt.state;
  const last = checks.at(-1)?.round ?? 1;
  const isSought = useSought('attempt') === String(number);
  return (
    <article
      ref={isSought ? bringIntoView : undefined}
      data-sought={isSought || undefined}
      className="card attempt"
      aria-label={`Attempt ${number}`}
    >
      <div className="section-head">
        <h3>
          Attempt {number}
          {ENDINGS[ending] && <span className="muted">: {ENDINGS[ending]}</span>}
        </h3>
        <StatusBadge status={ending === 'running' ? task.status : { state: stateOf(ending) }} />
      </div>
      <p className="byline">
        <span className="clipped">{worker}</span>
        <Elapsed from={startedAt} to={endedAt} />
        {result?.model && <span className="clipped">{result.model.observed ?? result.model.requested}</span>}
        {result?.usage && (
          <span>{count(result.usage.input_tokens + result.usage.output_tokens, 'token')}</span>
        )}
      </p>
      {result?.error && <Callout tone="bad">{result.error.message}</Callout>}
      <Unfolded value={isSought}>
        {checks.map((check, index) => (
          <CheckResult key={index} {...check} last={last} />
        ))}
      </Unfolded>
      {(result?.summary || result?.detail) && (
        <figure className="claim">
          <figcaption className="muted">
            The agent’s own account
            {checks.some(({ exit, round }) => exit !== 0 && round === last) &&
              ', which the checks do not bear out'}
          </figcaption>
          {result.summary && <strong>{result.summary}</strong>}
          {result.detail && <Markdown text={result.detail} />}
        </figure>
      )}
      <div className="button-row">
        {conversation !== null && <ConversationButton id={conversation} />}
        {conversation !== null && canOpen && (
          <Link className="button" href={`/conversations/${conversation}/changes`}>
            <FileDiff aria-hidden /> Changes
          </Link>
        )}
        <Link className="button" href={`/executions/${execution}`}>
          <Activity aria-hidden /> Steps and log
        </Link>
      </div>
    </article>
  );
}

function CheckResult({ command, exit, output, round, last }: RoundCheck & { last: number }): ReactNode {
  const summary = (
    <>
      <code className="clipped">{command}</code>
      <span className="tool-state" data-tone={exit === 0 ? 'good' : 'bad'}>
        {last > 1 && <span className="muted">Round {round}</span>}
        {exit === 0 ? 'Passed' : `Exit ${exit}`}
      </span>
    </>
  );
  return (
    <Fold className="card tool" summary={summary} startsOpen={exit !== 0 && round === last}>
      <div className="tool-output check-output" tabIndex={0} role="group" aria-label="Output">
        <pre>{output || 'It printed nothing.'}</pre>
      </div>
    </Fold>
  );
}
