import { Type, type Static } from '@sinclair/typebox';
import { Approval } from '../chat/approvals.js';
import {
  closed,
  described,
  Digest,
  Id,
  integer,
  list,
  MAX_ATTACHMENTS,
  nullable,
  Text,
} from '../chat/primitives.js';
import { Receipt } from '../chat/requests.js';
import { CohortProof, EffectReport, Stop, TurnProof } from '../chat/stops.js';
import { ConversationStatus, QuestionMark } from '../conversation-status.js';
import { Answers } from '../questions.js';
import { itemsOf } from '../resources.js';
import { GRANTEES } from '../roles.js';
import { Flag, Nothing, optional, tagged } from './route.js';

export const MAX_WAIT_SECONDS = 600;

/** How a prompt stands. */
export const TurnResult = closed({
  conversation: Id,
  request: described(Id, "The prompt's id."),
  state: Receipt.properties.state,
  reasonCode: nullable(Type.String()),
  answer: Type.String({
    description: "The text of the agent's last message in the turn, once that is over.",
  }),
  status: nullable(ConversationStatus),
  approval: nullable(described(Approval, 'The first that waits.')),
  question: nullable(described(QuestionMark, 'The first question or plan that waits.')),
});
export type TurnResult = Static<typeof TurnResult>;

/** A stop as it ended, with its evidence. All but the status are null if there was nothing to stop. */
export const StopResult = closed({
  stop: nullable(Stop),
  turnProof: nullable(TurnProof),
  cohortProof: nullable(CohortProof),
  effectReport: nullable(EffectReport),
  status: nullable(ConversationStatus),
});
export type StopResult = Static<typeof StopResult>;

const wait = described(
  integer(0, MAX_WAIT_SECONDS),
  'For how many seconds to wait until the turn is over, or needs a person.',
);
export const resume = Type.Optional(described(Flag, 'Start the agent again if it is stopped.'));
export const takeOver = Type.Optional(described(Flag, 'Take control even if another person has it.'));
const Order = closed({ takeOver }, { title: 'ControlOrder' });

/** For callers with no socket. Each takes control, unless another person has it. */
export const TURN_ROUTES = tagged('Turns', {
  'POST conversations/:id/prompts': {
    roles: GRANTEES,
    summary: 'Queue a prompt, and say how it stands',
    headers: ['Idempotency-Key'],
    query: optional({ wait }),
    body: closed(
      {
        text: Text,
        attachments: Type.Optional(described(list(Id, MAX_ATTACHMENTS), 'Complete uploads of your own.')),
        command: Type.Optional(
          described(Flag, 'Act on a /command and on @paths, which are otherwise plain text.'),
        ),
        resume,
        takeOver,
      },
      { title: 'PromptToSend' },
    ),
    answer: TurnResult,
    storesContent: true,
  },
  'GET conversations/:id/turn': {
    roles: GRANTEES,
    summary: 'Say how a prompt stands, by default the latest',
    query: optional({ request: Id, wait }),
    answer: TurnResult,
  },
  'GET conversations/:id/approvals': {
    roles: GRANTEES,
    summary: 'List the approvals that wait, oldest first',
    answer: itemsOf(Approval),
  },
  'POST conversations/:id/approvals/:approval': {
    roles: GRANTEES,
    summary: 'Allow or deny a tool call, by the digest of what you were shown, and say how the turn stands',
    query: optional({ wait }),
    body: closed({ allow: Flag, intentDigest: Digest, takeOver }, { title: 'ApprovalAnswer' }),
    answer: TurnResult,
  },
  'POST conversations/:id/questions/:question/answer': {
    roles: GRANTEES,
    summary: 'Answer a question, or accept or decline a plan',
    body: closed({ answers: Answers, takeOver }, { title: 'QuestionAnswers' }),
    answer: Nothing,
  },
  'POST conversations/:id/interrupt': {
    roles: GRANTEES,
    summary: 'Interrupt the running turn, and answer with the proof',
    body: Order,
    answer: StopResult,
  },
  'POST conversations/:id/stop': {
    roles: GRANTEES,
    summary: 'End the agent and every process that it started, and answer with the proof',
    body: Order,
    answer: StopResult,
  },
  'GET conversations/:id/events': {
    roles: GRANTEES,
    summary: "Follow the socket's frames as server-sent events, from the start or after an event's id",
    headers: ['Last-Event-ID'],
    answer: Type.String(),
    produces: 'text/event-stream',
  },
});
