import {
  ACCEPT_PLAN,
  DecklogError,
  KEEP_PLANNING,
  REASONS,
  type Answers,
  type ObservationOf,
  type QuestionPart,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation, Dialog, Evolvers } from '../state/conversation.js';
import type { ConversationEvent, DialogEvent } from '../state/events.js';
import { byId, controllerOf } from '../state/queries.js';
import { noteCall, notice } from './messages.js';
import { revisePolicy } from './policy.js';

export const UNATTENDED = 'decklog:unattended';

/** Like a switch of policy, it holds from the next tool call. */
export function switchPlanning(
  conversation: Conversation,
  actor: string,
  planning: boolean,
  context: CommandContext,
): ConversationEvent[] {
  if (planning === conversation.planning) return [];
  const effect = planning ? 'on. The agent only reads until its plan is accepted' : 'off';
  return [
    { type: 'planning-switched', planning },
    ...notice(`${actor} switched plan mode ${effect}.`, context),
  ];
}

export function observeQuestion(
  conversation: Conversation,
  { nativeRequest, call, asked }: ObservationOf<'question-asked'>,
  { id }: CommandContext,
): ConversationEvent[] {
  const { worker } = conversation;
  const question = `${id}.question`;
  // Only a person can have switched plan mode on, so a plan waits for one.
  const isAlone =
    worker && (controllerOf(conversation)?.actor ?? worker) === worker && !conversation.planning;
  return [
    { type: 'question-asked', question, nativeRequest, call, asked },
    // Nobody can answer an agent that has yet to start.
    ...(isAlone || conversation.binding.state === 'reserved'
      ? [{ type: 'question-answered' as const, question, by: UNATTENDED, answers: [] }]
      : []),
  ];
}

export function answerQuestion(
  conversation: Conversation,
  { question, by, answers }: { question: string; by: string; answers: Answers },
): ConversationEvent[] {
  const { dialogs, binding, run, planning } = conversation;
  const dialog = dialogs.find(({ id }) => id === question);
  if (!dialog) throw new DecklogError('refused', 'No such question is waiting for an answer.');
  if (run.hostAway || binding.admission !== 'open')
    throw new DecklogError('refused', REASONS[run.hostAway ? 'host-away' : 'admission-closed']);
  if (answers.length > 0) requireFitting(dialog.parts, answers);
  const answered: ConversationEvent = { type: 'question-answered', question, by, answers };
  return planning && isAccepted(dialog, answers)
    ? [answered, { type: 'planning-switched', planning: false }]
    : [answered];
}

function requireFitting(parts: QuestionPart[], answers: Answers): void {
  const fault = (problem: string): DecklogError => new DecklogError('invalid_input', problem);
  if (answers.length !== parts.length)
    throw fault(`It takes ${parts.length} answers, not ${answers.length}.`);
  parts.forEach(({ options, multiple, free }, index) => {
    const given = answers[index] ?? [];
    const labels = options.map(({ label }) => label);
    const unlisted = given.filter((one) => !labels.includes(one));
    if (given.length === 0 || (given.length > 1 && !multiple))
      throw fault(`Answer ${index + 1} needs ${multiple ? 'at least' : 'exactly'} one choice.`);
    if (unlisted.length > (free ? 1 : 0))
      throw fault(
        `Answer ${index + 1} must be among ${labels.join(', ')}${free ? ', and one in your own words' : ''}.`,
      );
  });
}

export function isAccepted({ isPlan }: Dialog, answers: Answers): boolean {
  return isPlan && answers[0]?.[0] === ACCEPT_PLAN;
}

/** What the model is told in place of an answer. */
function refusalOf(dialog: Dialog, by: string, answers: Answers): string | undefined {
  const [[words = KEEP_PLANNING] = []] = answers;
  if (by === UNATTENDED) return 'Nobody is here to answer. Decide for yourself, and say what you decided.';
  if (!dialog.isPlan) return answers.length === 0 ? 'The person in control chose not to answer.' : undefined;
  if (isAccepted(dialog, answers)) return undefined;
  const next =
    words === KEEP_PLANNING ? 'Ask them what to change.' : `Revise it. They say: ${words.toWellFormed()}`;
  return `The person in control did not accept the plan, so you still only read. ${next}`;
}

export const dialogEvolvers: Evolvers<DialogEvent> = {
  'planning-switched'(conversation, { planning }) {
    conversation.planning = planning;

    revisePolicy(conversation);
  },
  'question-asked'(conversation, { question: id, nativeRequest, call, asked: { parts, plan } }, at) {
    conversation.dialogs.push({ id, nativeRequest, call, parts, isPlan: plan !== null });
    conversation.lastActivityAt = at;
  },
  'question-answered'(conversation, { question, by, answers }, at) {
    const dialog = close(conversation, question, at);
    const { nativeRequest, call } = dialog;
    const reason = refusalOf(dialog, by, answers);
    // A model's API refuses half a surrogate pair.
    const told = reason
      ? { reason }
      : { answers: answers.map((some) => some.map((one) => one.toWellFormed())) };
    if (call !== null && !reason) noteCall(conversation, call).allowed = true;
    conversation.answers.push({
      decision: question,
      call: call ?? question,
      nativeRequest,
      allow: !reason,
      by,
      ...told,
    });
  },
  'question-withdrawn': (conversation, { question }, at) => void close(conversation, question, at),
};

function close(conversation: Conversation, id: string, at: string): Dialog {
  const dialog = byId(conversation.dialogs, id);
  conversation.dialogs = conversation.dialogs.filter((other) => other.id !== id);
  conversation.lastActivityAt = at;
  return dialog;
}
