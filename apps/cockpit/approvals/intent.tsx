import { useMemo, useRef, type ReactNode } from 'react';
import { destinationIn, replacesFile, type Approval } from '../../../libs/client/index.js';
import { CallDetails } from '../tools/call-details.js';
import { parseObject, readToolCall, type ToolCall } from '../tools/tool-call.js';
import { Callout } from '../ui/callout.js';
import { Fold } from '../ui/fold.js';
import { count } from '../ui/quantities.js';
import { countHidden, Revealed } from '../ui/revealed.js';
import { useOverflows } from '../ui/use-overflows.js';

/** What will run, from the very text whose digest the answer carries. */
export function Intent({ approval, children }: { approval: Approval; children: ReactNode }): ReactNode {
  const { tool, intentDisplay, intentDigest } = approval;
  const { call, hidden, lines, characters } = useMemo(
    () => examine(tool, intentDisplay.text),
    [tool, intentDisplay.text],
  );
  const scroller = useRef<HTMLDivElement>(null);
  const overflows = useOverflows(scroller);
  return (
    <>
      {!intentDisplay.complete && (
        <Callout tone="bad">This call is too large to show whole, so it can only be denied.</Callout>
      )}
      {hidden > 0 && (
        <Callout tone="bad">
          It holds {count(hidden, 'hidden character')}, marked below. They can disguise what runs.
        </Callout>
      )}
      {replacesFile(intentDisplay.text) && (
        <Callout tone="warning">
          This file exists. All that it holds now is replaced by what is below.
        </Callout>
      )}
      {destinationIn(intentDisplay.text) === null ? (
        <div ref={scroller} className="intent" tabIndex={0} role="group" aria-label="What will run">
          <CallDetails call={call} />
        </div>
      ) : (
        <p className="muted">
          A program in its sandbox waits. “Allow once” opens this host and port until the agent is stopped.
        </p>
      )}
      {overflows && (
        <p className="muted">
          {count(lines, 'line')} and {count(characters, 'character')} in all. Scroll to read the rest.
        </p>
      )}
      <Fold className="aside" summary="Exact request">
        <pre className="exact">
          <Revealed text={intentDisplay.text} />
        </pre>
        <pre>SHA-256 {intentDigest}</pre>
        {children}
      </Fold>
    </>
  );
}

function examine(
  tool: string,
  intent: string,
): { call: ToolCall; hidden: number; lines: number; characters: number } {
  const given = parseObject(intent)?.arguments;
  const call = given === undefined ? readToolCall(tool, intent) : readToolCall(tool, JSON.stringify(given));
  const { command = [], path = [], edits, others } = call;
  const shown = [
    command,
    path,
    ...edits.map(({ before, after }) => [before, after]),
    ...others.map((other) => other.join(' ')),
  ]
    .flat()
    .join('\n');
  return { call, hidden: countHidden(shown), lines: shown.split('\n').length, characters: shown.length };
}
