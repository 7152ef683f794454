import {
  ArrowLeftRight,
  Ban,
  Bot,
  MessageCircleQuestion,
  CircleAlert,
  CircleStop,
  RotateCw,
  Scissors,
  type LucideIcon,
} from 'lucide-react';
import { useState, type ReactNode } from 'react';
import {
  destinationIn,
  ACCEPT_PLAN,
  KEEP_PLANNING,
  type Mark,
  type QuestionMark,
} from '../../../libs/client/index.js';
import { Markdown } from '../markdown/markdown.js';
import { useSession } from '../session/use-session.js';
import { Evidence } from '../stops/evidence.js';
import type { Tone } from '../ui/badge.js';
import { Fold, Unfolded } from '../ui/fold.js';
import { duration } from '../ui/quantities.js';
import { Revealed } from '../ui/revealed.js';
import { Moment, useNow } from '../ui/time.js';
import type { MarkRow } from './rows.js';

const ICONS: Record<MarkRow['type'], LucideIcon> = {
  stop: CircleStop,
  control: ArrowLeftRight,
  denial: Ban,
  'cut-answer': Scissors,
  failure: CircleAlert,
  retry: RotateCw,
  question: MessageCircleQuestion,
  'own-turn': Bot,
};

/** What happened that no message says: a stop, a denial, a change of control, a failure or its retries. */
export function MarkView({ mark, isSought }: { mark: MarkRow; isSought: boolean }): ReactNode {
  const Icon = ICONS[mark.type];
  const details = mark.details
    .flatMap(({ blocks }) => blocks)
    .flatMap((block) => ('text' in block ? block.text : []));
  return (
    <div className="message" data-sought={isSought || undefined}>
      <div className="mark" role="note" data-type={mark.type} data-tone={toneOf(mark)}>
        <Icon aria-hidden />
        <div>
          <p>
            {mark.type !== 'cut-answer' && <Moment at={mark.at} />}
            {mark.type === 'retry' ? <Retries mark={mark} /> : mark.text}
            {mark.type === 'denial' && <Destination intent={mark.intent} />}
          </p>
          {mark.type === 'stop' && <Evidence stop={mark} />}
          {mark.type === 'question' && <Asked question={mark} />}
          {details.length > 0 && (
            <Unfolded value={isSought}>
              <Fold
                id={mark.id}
                className="aside"
                summary={
                  <>
                    Details <span className="clipped">{details.at(-1)?.slice(0, 200)}</span>
                  </>
                }
              >
                <pre>{details.join('\n')}</pre>
              </Fold>
            </Unfolded>
          )}
        </div>
      </div>
    </div>
  );
}

function toneOf(mark: MarkRow): Tone {
  if (mark.type !== 'stop') return mark.type === 'failure' ? 'bad' : 'neutral';
  return mark.outcome === 'uncertain'
    ? 'bad'
    : mark.outcome === 'attested' || mark.uncertainCalls.length > 0
      ? 'warning'
      : 'neutral';
}

function Retries({
  mark: { attempt, maxAttempts, nextAt },
}: {
  mark: Extract<Mark, { type: 'retry' }>;
}): ReactNode {
  const isLatest = useSession().state.conversationStatus?.retry?.nextAt === nextAt;
  const seconds = Math.ceil((Date.parse(nextAt) - useNow(isLatest ? 1000 : null)) / 1000);
  if (!isLatest)
    return `The model failed, and was tried again ${attempt === 1 ? 'once' : `${attempt} times`}.`;
  return `The model failed. Retry ${attempt} of ${maxAttempts} ${seconds > 0 ? `in ${duration(seconds * 1000)}` : 'is under way'}.`;
}

function Asked({ question: { id, plan, parts, answers } }: { question: QuestionMark }): ReactNode {
  const words = answers[0]?.[0] ?? KEEP_PLANNING;
  if (plan === null)
    return parts.map(({ text }, index) => (
      <p key={index} className="verbatim" dir="auto">
        {text} <strong>{answers[index]?.join(', ')}</strong>
      </p>
    ));
  return (
    <>
      {words !== ACCEPT_PLAN && words !== KEEP_PLANNING && (
        <p className="verbatim" dir="auto">
          <strong>{words}</strong>
        </p>
      )}
      <Fold id={id} className="aside" summary="The plan" startsOpen={words === ACCEPT_PLAN}>
        <Markdown text={plan} />
      </Fold>
    </>
  );
}

function Destination({ intent }: { intent: string | null }): ReactNode {
  const destination = destinationIn(intent ?? '');
  return (
    destination && (
      <>
        {' '}
        It was to{' '}
        <code>
          <Revealed text={destination} />
        </code>
        .
      </>
    )
  );
}

/** Below this, a wait is the usual pause between two pieces of an answer. */
const LONG_WAIT_MS = 5000;

/** Pulses while the agent works, and says for how long nothing has come. */
export function Waiting(): ReactNode {
  const { conversationStatus: status, transcript, calls, status: contact } = useSession().state;
  const last = transcript.messages.at(-1);
  const isWorking = status?.state === 'working' && contact === 'live';
  const now = useNow(isWorking ? 1000 : null);
  const [heard, setHeard] = useState({ last, at: last ? Date.parse(last.createdAt) : 0 });
  if (heard.last !== last) setHeard({ last, at: Math.max(now, last ? Date.parse(last.createdAt) : 0) });
  if (!isWorking) return null;
  const waitMs =
    now - Math.max(heard.at, Date.parse(status.retry?.nextAt ?? status.since), Date.parse(status.since));
  const isTool = [...calls.values()].some(({ state }) => state === 'running');
  const awaited = isTool ? 'a tool call' : status.code === 'starting' ? 'the agent' : 'the model';
  return (
    <>
      <span className="typing" aria-hidden />
      {waitMs >= LONG_WAIT_MS && (
        <span className="figure">
          Nothing from {awaited} for {duration(waitMs)}
        </span>
      )}
    </>
  );
}
