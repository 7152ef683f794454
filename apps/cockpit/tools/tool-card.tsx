import {
  Ban,
  Bot,
  Check,
  CircleDashed,
  FilePen,
  FileText,
  Scissors,
  ShieldX,
  SquareTerminal,
  Wrench,
  X,
  type LucideIcon,
} from 'lucide-react';
import { memo, use, useMemo, type ReactNode } from 'react';
import {
  CALL_LABELS,
  todosIn,
  type CallMark,
  type CallState,
  type Message,
} from '../../../libs/client/index.js';
import type { Tone } from '../ui/badge.js';
import { Fold, Unfolded } from '../ui/fold.js';
import { Revealed } from '../ui/revealed.js';
import { Spinner } from '../ui/states.js';
import { TodoList } from './todo-list.js';
import { CallDetails } from './call-details.js';
import { readToolCall, subjectOf, type ToolCall } from './tool-call.js';

/** A longer edit starts folded, so that it does not bury the conversation. */
const MAX_UNFOLDED_CHARACTERS = 1500;

/** Calls that did not go as the agent meant, each with its own look. */
const MISHAPS: Partial<Record<CallState, [Tone, LucideIcon]>> = {
  failed: ['bad', X],
  denied: ['neutral', Ban],
  'never-started': ['neutral', CircleDashed],
  'cut-off': ['warning', Scissors],
  blocked: ['warning', ShieldX],
};

interface ToolCardProps {
  id: string;
  name: string;
  argumentsText: string;
  outcome: Message | undefined;
  /** The calls of an imported history have none. */
  mark: CallMark | undefined;
  /** The messages of the subagent that it started. */
  children?: ReactNode;
}

export const ToolCard = memo(function ToolCard({
  id,
  name,
  argumentsText,
  outcome,
  mark,
  children,
}: ToolCardProps): ReactNode {
  const call = useMemo(() => readToolCall(name, argumentsText), [name, argumentsText]);
  const result = outcome?.blocks.find((block) => block.type === 'tool-result');
  const isSought = use(Unfolded);
  const state = mark?.state ?? (result && (result.isError ? 'failed' : 'done'));
  const isRunning = state === 'running';
  // An open diff would pass for a change that was made.
  const hasActed = isRunning || state === 'done' || state === 'failed';
  const isShortEdit = call.edits.length > 0 && argumentsText.length <= MAX_UNFOLDED_CHARACTERS;
  const todos = hasActed && state !== 'failed' && todosIn(name, argumentsText);
  if (todos) return <TodoList todos={todos} />;
  // A subagent's report is its last message, so its call's result says no more.
  const hasOutput = result?.isError || isSought || (call.edits.length === 0 && !children);
  // A path is clipped at its start, since its end says more.
  const summary = (
    <>
      {children ? <Bot aria-hidden /> : iconOf(call)}
      <strong>{name}</strong>
      <code className="clipped" title={call.path} dir={call.path === undefined ? 'ltr' : 'rtl'}>
        <bdo dir="ltr">
          <Revealed text={subjectOf(call)} />
        </bdo>
      </code>
      {state && <Outcome state={state} text={mark?.text ?? CALL_LABELS[state]} />}
    </>
  );
  return (
    <Fold
      id={id}
      className="card tool"
      summary={summary}
      startsOpen={Boolean(children) || (hasActed && (isShortEdit || (isRunning && Boolean(result?.text))))}
    >
      {children ? (
        <div className="subagent">
          <Fold id={`${id} brief`} className="aside" summary="What it was told">
            <CallDetails call={call} />
          </Fold>
          {children}
        </div>
      ) : (
        <CallDetails call={call.edits.length > 0 ? { ...call, path: undefined } : call} />
      )}
      {result?.text && hasOutput && (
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

function Outcome({ state, text }: { state: CallState; text: string }): ReactNode {
  if (state === 'running' || state === 'done') {
    return (
      <span
        className="tool-state"
        data-tone={state === 'done' ? 'good' : 'busy'}
        role="img"
        aria-label={text}
      >
        {state === 'done' ? <Check aria-hidden /> : <Spinner />}
      </span>
    );
  }
  const [tone, Icon] = MISHAPS[state] ?? [
    state === 'waiting' || state === 'asking' ? 'warning' : state === 'background' ? 'busy' : 'neutral',
  ];
  return (
    <span className="tool-state" data-tone={tone} data-state={state}>
      {Icon && <Icon aria-hidden />} {text}
    </span>
  );
}

function iconOf({ command, path, edits }: ToolCall): ReactNode {
  if (command !== undefined) return <SquareTerminal aria-hidden />;
  if (edits.length > 0) return <FilePen aria-hidden />;
  return path === undefined ? <Wrench aria-hidden /> : <FileText aria-hidden />;
}
