import { Activity, FileDiff, MessageSquare } from 'lucide-react';
import { use, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { Attempt, Check } from '../../../libs/client/index.js';
import { Conversations } from '../conversation-list/conversations.js';
import { Markdown } from '../markdown/markdown.js';
import { useSought } from '../search/use-sought.js';
import { Badge } from '../ui/badge.js';
import { Button } from '../ui/button.js';
import { Callout } from '../ui/callout.js';
import { Fold, Unfolded } from '../ui/fold.js';
import { count } from '../ui/quantities.js';
import { Elapsed } from '../ui/time.js';
import { statusOfAttempt } from './task-states.js';

const bringIntoView = (card: Element | null): void => card?.scrollIntoView({ block: 'nearest' });

export function AttemptCard({ attempt, number }: { attempt: Attempt; number: number }): ReactNode {
  const { worker, startedAt, endedAt, checks, result, conversation, execution } = attempt;
  const conversations = use(Conversations).value;
  const isSought = useSought('attempt') === String(number);
  return (
    <article
      ref={isSought ? bringIntoView : undefined}
      data-sought={isSought || undefined}
      className="card attempt"
      aria-label={`Attempt ${number}`}
    >
      <div className="section-head">
        <h3>Attempt {number}</h3>
        <Badge {...statusOfAttempt(attempt)} />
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
          <CheckResult key={index} {...check} />
        ))}
      </Unfolded>
      {(result?.summary || result?.detail) && (
        <figure className="claim">
          <figcaption className="muted">
            The agent’s own account
            {checks.some(({ exit }) => exit !== 0) && ', which the checks do not bear out'}
          </figcaption>
          {result.summary && <strong>{result.summary}</strong>}
          {result.detail && <Markdown text={result.detail} />}
        </figure>
      )}
      <div className="button-row">
        {conversation === null ? null : conversations?.items.has(conversation) ? (
          <>
            <Link className="button" href={`/conversations/${conversation}`}>
              <MessageSquare aria-hidden /> Conversation
            </Link>
            <Link className="button" href={`/conversations/${conversation}/changes`}>
              <FileDiff aria-hidden /> Changes
            </Link>
          </>
        ) : (
          <Button icon={MessageSquare} blocked="This conversation is not shared with you.">
            Conversation
          </Button>
        )}
        <Link className="button" href={`/executions/${execution}`}>
          <Activity aria-hidden /> Steps and log
        </Link>
      </div>
    </article>
  );
}

function CheckResult({ command, exit, output }: Check): ReactNode {
  const summary = (
    <>
      <code className="clipped">{command}</code>
      <span className="tool-state" data-tone={exit === 0 ? 'good' : 'bad'}>
        {exit === 0 ? 'Passed' : `Exit ${exit}`}
      </span>
    </>
  );
  return (
    <Fold className="card tool" summary={summary} startsOpen={exit !== 0}>
      <div className="tool-output check-output" tabIndex={0} role="group" aria-label="Output">
        <pre>{output || 'It printed nothing.'}</pre>
      </div>
    </Fold>
  );
}
