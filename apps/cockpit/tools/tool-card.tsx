import { Check, FilePen, FileText, SquareTerminal, Wrench, X } from 'lucide-react';
import { memo, use, useMemo, type ReactNode } from 'react';
import type { Message } from '../../../libs/client/index.js';
import { Fold, Unfolded } from '../ui/fold.js';
import { Revealed } from '../ui/revealed.js';
import { Spinner } from '../ui/states.js';
import { CallDetails } from './call-details.js';
import { readToolCall, subjectOf, type ToolCall } from './tool-call.js';

/** A longer edit starts folded, so that it does not bury the conversation. */
const MAX_UNFOLDED_CHARACTERS = 1500;

interface ToolCardProps {
  id: string;
  name: string;
  argumentsText: string;
  outcome: Message | undefined;
  isAsked?: boolean;
}

export const ToolCard = memo(function ToolCard({
  id,
  name,
  argumentsText,
  outcome,
  isAsked,
}: ToolCardProps): ReactNode {
  const call = useMemo(() => readToolCall(name, argumentsText), [name, argumentsText]);
  const result = outcome?.blocks.find((block) => block.type === 'tool-result');
  const isSought = use(Unfolded);
  const isRunning = outcome?.state === 'streaming';
  const isShortEdit = call.edits.length > 0 && argumentsText.length <= MAX_UNFOLDED_CHARACTERS;
  // A path is clipped at its start, since its end says more.
  const summary = (
    <>
      {iconOf(call)}
      <strong>{name}</strong>
      <code className="clipped" title={call.path} dir={call.path === undefined ? 'ltr' : 'rtl'}>
        <bdo dir="ltr">
          <Revealed text={subjectOf(call)} />
        </bdo>
      </code>
      {isAsked ? (
        <span className="tool-state" data-tone="warning">
          Waiting
        </span>
      ) : isRunning ? (
        <span className="tool-state" role="img" aria-label="Running">
          <Spinner />
        </span>
      ) : result?.isError ? (
        <span className="tool-state" data-tone="bad">
          <X aria-hidden /> Failed
        </span>
      ) : (
        result && (
          <span className="tool-state" data-tone="good" role="img" aria-label="Done">
            <Check aria-hidden />
          </span>
        )
      )}
    </>
  );
  return (
    <Fold
      id={id}
      className="card tool"
      summary={summary}
      startsOpen={!isAsked && (isShortEdit || (isRunning && Boolean(result?.text)))}
    >
      <CallDetails call={call.edits.length > 0 ? { ...call, path: undefined } : call} />
      {result?.text && (result.isError || call.edits.length === 0 || isSought) && (
        <div
          className="tool-output"
          tabIndex={0}
          role="group"
          aria-label="Output"
          data-running={isRunning || undefined}
        >
          <pre>{result.text}</pre>
        </div>
      )}
    </Fold>
  );
});

function iconOf({ command, path, edits }: ToolCall): ReactNode {
  if (command !== undefined) return <SquareTerminal aria-hidden />;
  if (edits.length > 0) return <FilePen aria-hidden />;
  return path === undefined ? <Wrench aria-hidden /> : <FileText aria-hidden />;
}
