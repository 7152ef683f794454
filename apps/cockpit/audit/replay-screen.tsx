import './audit.css';
import { ChevronLeft, ChevronRight, Download } from 'lucide-react';
import { useCallback, useEffect, useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { Replay } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useAnswer, useLive } from '../api/use-answer.js';
import { Screen } from '../screen/screen.js';
import { choose, useAddress } from '../ui/address.js';
import { Copyable } from '../ui/copy-button.js';
import { Button } from '../ui/button.js';
import { Facts } from '../ui/facts.js';
import { Fold } from '../ui/fold.js';
import { Revealed } from '../ui/revealed.js';
import { Loaded } from '../ui/states.js';

/** Each point is folded from the stream's start, so a drag asks only where it rests. */
const REST_MS = 120;
const REFRESH_MS = 15_000;

const moment = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

export default function ReplayScreen({ stream }: { stream: string }): ReactNode {
  const at = useAddress().get('at') ?? undefined;
  const answer = useLive(
    useCallback(() => client.audit.replay(stream, at), [stream, at]),
    REFRESH_MS,
  );
  const key = useAnswer(client.audit.getKey).value?.publicKey;
  return (
    <Screen
      title="Replay"
      subtitle={
        <>
          <Link href="/audit">Audit</Link>
          <span className="clipped">{stream}</span>
        </>
      }
      actions={
        <a className="button" download href={`/api/v1/audit/export/${encodeURIComponent(stream)}`}>
          <Download aria-hidden /> Export
        </a>
      }
    >
      <Loaded from={answer}>
        {(replay) => (
          <>
            <Scrubber replay={replay} />
            <StateThen replay={replay} />
            {key && (
              <section>
                <h2>Verify an export</h2>
                <p className="muted">
                  This checks the file’s hash chain and this server’s signature. It runs anywhere, with no
                  server.
                </p>
                <Copyable text={`decklog audit verify FILE --key ${key}`} label="Copy command" />
              </section>
            )}
          </>
        )}
      </Loaded>
    </Screen>
  );
}

function Scrubber({ replay }: { replay: Replay }): ReactNode {
  const { revision, lastRevision, at, actor, facts } = replay;
  // The thumb stays where it was put, which may be inside the decision that is shown.
  const [thumb, setThumb] = useState<number>();
  useEffect(() => {
    if (thumb === undefined) return;
    const timer = setTimeout(() => choose({ at: String(thumb) }), REST_MS);
    return () => clearTimeout(timer);
  }, [thumb]);
  const earlier = revision - facts.length;
  return (
    <section className="card scrubber" aria-label="Point in time">
      <div className="section-head">
        <Button
          icon={ChevronLeft}
          iconOnly="always"
          blocked={earlier < 0 ? 'This is the start.' : null}
          onPress={() => setThumb(earlier)}
        >
          Earlier
        </Button>
        <input
          type="range"
          aria-label="Revision"
          min={0}
          max={lastRevision}
          value={thumb ?? revision}
          onChange={({ target }) => setThumb(target.valueAsNumber)}
        />
        <Button
          icon={ChevronRight}
          iconOnly="always"
          blocked={revision === lastRevision ? 'This is the end.' : null}
          onPress={() => setThumb(revision + 1)}
        >
          Later
        </Button>
      </div>
      <p role="status">
        <strong className="figure">
          Revision {revision} of {lastRevision}
        </strong>{' '}
        <time dateTime={at}>{moment.format(Date.parse(at))}</time>
        <span className="muted clipped">
          {facts.join(', ')} by {actor}
        </span>
      </p>
    </section>
  );
}

function StateThen({ replay: { summary, messages, state } }: { replay: Replay }): ReactNode {
  const facts = Object.entries(summary).map(([name, text]): [string, ReactNode] => [
    name,
    <Revealed key={name} text={text} />,
  ]);
  return (
    <>
      <section aria-label="State" className="replayed-state">
        <Facts of={Object.fromEntries(facts)} />
        <Fold className="aside" summary="As JSON">
          <pre className="audit-text" tabIndex={0}>
            {JSON.stringify(state, null, 2)}
          </pre>
        </Fold>
      </section>
      {messages.length > 0 && (
        <section>
          <h2>Messages, newest first</h2>
          <ul className="card rows">
            {messages.toReversed().map(({ id, role, text, streaming, parentCall }) => (
              <li key={id} className="row" data-nested={parentCall ? true : undefined}>
                <div className="row-main">
                  <span className="byline">
                    {[role, parentCall && 'of a subagent', streaming && 'under way']
                      .filter(Boolean)
                      .join(', ')}
                  </span>
                  <p className="verbatim" dir="auto">
                    {text}
                  </p>
                </div>
              </li>
            ))}
          </ul>
        </section>
      )}
    </>
  );
}
