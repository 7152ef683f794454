import { Type, type Static } from '@sinclair/typebox';
import { closed, Id, integer, nullable, oneOf, OptionalId, taggedBy, Time } from './chat/primitives.js';
import { CONVERSATION_REASONS, type ConversationReason } from './conversation-reasons.js';
import { Answers, Asked } from './questions.js';
import { CALL_LABELS, type CallState } from './status-labels.js';
import { Status } from './status.js';

// CHAT-01's records are closed, so these travel beside them.

const Code = oneOf(...(Object.keys(CONVERSATION_REASONS) as ConversationReason[]));
const retry = { attempt: integer(0), maxAttempts: integer(0), nextAt: Time };

export const ConversationStatus = closed({
  ...Status.properties,
  code: nullable(Code),
  /** Set while the agent waits to call its model again. `code` is then what failed. */
  retry: nullable(closed(retry)),
});
export type ConversationStatus = Static<typeof ConversationStatus>;

const mark = {
  /** A mark that changes is sent again, with the same id. */
  id: Id,
  /** The message that it follows. Null before the first. */
  after: OptionalId,
  /** When it was first made. */
  at: Time,
  /** All that a line of the transcript need say. Its wording may change. */
  text: Type.String(),
};

/** Its id is the call's. `by` is a person, or `decklog:policy` with its `rule`. */
export const CallMark = closed({
  type: Type.Literal('call'),
  ...mark,
  state: oneOf(...(Object.keys(CALL_LABELS) as CallState[])),
  by: nullable(Type.String()),
  rule: nullable(Type.String()),
});
export type CallMark = Static<typeof CallMark>;

/** An interrupt or a force-stop. Its id is that of the `stop` record. */
export const StopMark = closed({
  type: Type.Literal('stop'),
  ...mark,
  code: Code,
  /** Null where Decklog stopped the agent by itself. */
  by: nullable(Type.String()),
  outcome: oneOf('under-way', 'proved', 'attested', 'rebooted', 'uncertain', 'superseded'),
  attestation: nullable(closed({ by: Type.String(), statement: Type.String() })),
  processes: Type.Array(
    closed({ pid: integer(1), command: nullable(Type.String()), endedAt: nullable(Time) }),
  ),
  /** The calls that may or may not have had their effect. */
  uncertainCalls: Type.Array(Id),
});
export type StopMark = Static<typeof StopMark>;

/** What the agent asked the person in control, and what came of it. It is `unattended` in a task with nobody there. */
export const QuestionMark = closed({
  type: Type.Literal('question'),
  ...mark,
  /** The tool call that asks, if one does. */
  call: OptionalId,
  ...Asked.properties,
  state: oneOf('open', 'answered', 'withdrawn', 'unattended'),
  by: nullable(Type.String()),
  answers: Answers,
});
export type QuestionMark = Static<typeof QuestionMark>;

/** What happened in a conversation that its messages do not say. */
export const Mark = taggedBy('type', [
  CallMark,
  StopMark,
  QuestionMark,
  // The agent begins a turn that nobody prompted.
  closed({ type: Type.Literal('own-turn'), ...mark }),
  closed({
    type: Type.Literal('control'),
    ...mark,
    from: nullable(Type.String()),
    to: nullable(Type.String()),
  }),
  // Of a connection or a dialog. A call's denial is in its own mark. `intent` is as in its approval, unless that is long.
  closed({
    type: Type.Literal('denial'),
    ...mark,
    tool: Id,
    intent: nullable(Type.String()),
    by: Type.String(),
    rule: nullable(Type.String()),
  }),
  // The answer that stops short.
  closed({ type: Type.Literal('cut-answer'), ...mark, message: Id }),
  closed({ type: Type.Literal('failure'), ...mark, code: Code }),
  // One for all the retries of a call to the model. It says what the messages in `notices` say.
  closed({ type: Type.Literal('retry'), ...mark, code: Code, ...retry, notices: Type.Array(Id) }),
]);
export type Mark = Static<typeof Mark>;
