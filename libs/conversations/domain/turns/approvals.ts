import { sha256 } from '../../../contracts/digest.js';
import {
  MAX_TEXT_CHARACTERS,
  splitText,
  type ApprovalChoice,
  type GateObservation,
} from '../../../contracts/index.js';
import { NETWORK_TOOL } from '../../../contracts/intents.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Answer, AskedQuestion, Conversation, Evolvers } from '../state/conversation.js';
import type { ApprovalEvent, ConversationEvent } from '../state/events.js';
import { byId, isTurnBeingStopped } from '../state/queries.js';
import { Refusal, type Admitted } from '../state/request.js';
import type { Question } from '../state/shapes.js';
import { storedText } from '../state/stored-text.js';
import { observeQuestion } from './dialogs.js';
import { noteCall } from './messages.js';

const MAX_LABEL_CHARACTERS = 500;

const MAX_PERMISSION_CHANGES = 30;

type DecisionRequested = Extract<GateObservation, { type: 'decision-requested' }>;

const PLAN_RULE = 'plan mode';
const PLAN_DENIAL =
  'Plan mode is on, so you can only read until your plan is accepted. A command must be one that only reads, in plain words, with no redirection, variable or pattern of names.';

const DENIALS = new Map([
  ['decklog:policy', "The seat's policy does not allow this."],
  ['decklog:stop', 'The turn is being stopped.'],
  ['decklog:unsupported', 'This kind of dialog cannot be shown here. Ask in an ordinary message instead.'],
]);

export function answerApproval(
  conversation: Conversation,
  { id, grant, command }: Admitted<'approval'>,
): ConversationEvent[] {
  const question = conversation.questions.find(
    (one) => approvalId(conversation, one.id) === command.approval,
  );
  if (!question) throw new Refusal('approval-not-pending');
  if (command.intentDigest !== question.intentDigest) throw new Refusal('intent-mismatch');
  const choice = choicesFor(question).find((candidate) => candidate.id === command.choice);
  if (!choice?.enabled) throw new Refusal('choice-unavailable');
  const allow = choice.effect === 'allow-once';
  return [
    { type: 'decision-answered', decision: question.id, allow, by: grant.actor, request: id, rule: null },
  ];
}

/** Each controller is shown a question anew, so that the answer of an earlier one cannot count. */
export function approvalId({ binding }: Conversation, question: string): string {
  return `${question}.${binding.controllerGeneration}`;
}

export function reprojectApprovals({ questions }: Conversation): ConversationEvent[] {
  return questions.map(({ id }) => ({ type: 'approval-projected', decision: id }));
}

export function observeGate(
  conversation: Conversation,
  observation: GateObservation,
  context: CommandContext,
): ConversationEvent[] {
  if (observation.type === 'decision-requested') return requestDecision(conversation, observation, context);
  if (observation.type === 'question-asked') return observeQuestion(conversation, observation, context);
  const dialog = conversation.dialogs.find(
    ({ nativeRequest }) => nativeRequest === observation.nativeRequest,
  );
  if (dialog) return [{ type: 'question-withdrawn', question: dialog.id }];
  const state = isTurnBeingStopped(conversation) ? 'cancelled' : 'resolved-natively';
  return conversation.questions
    .filter(({ nativeRequest }) => nativeRequest === observation.nativeRequest)
    .map(({ id }) => ({ type: 'decision-closed', decision: id, state, evidence: context.id }));
}

/** An approval never outlives its turn or its process. `unknown` is for a stop that could not be proved. */
export function closePendingDecisions(
  conversation: Conversation,
  turn: 'ended' | 'unknown',
  context: CommandContext,
): ConversationEvent[] {
  const askedToStop = isTurnBeingStopped(conversation) && conversation.run.stopping?.cause === 'requested';
  const ending = askedToStop ? 'cancelled' : 'expired';
  const closed = conversation.questions.map(({ id }): ConversationEvent =>
    turn === 'ended'
      ? { type: 'decision-closed', decision: id, state: ending, evidence: context.id }
      : { type: 'decision-closed', decision: id, state: 'uncertain', evidence: null },
  );
  return [
    ...closed,
    ...conversation.dialogs.map(({ id }) => ({ type: 'question-withdrawn', question: id }) as const),
  ];
}

/** As much of an intent as an approval can hold. */
export function shownIntent(intent: string): string {
  return splitText(intent, MAX_TEXT_CHARACTERS)[0] ?? '';
}

/** What the model is told of a denial. */
export function explanationOf({ allow, by, reason }: Answer): string {
  return allow ? '' : (reason ?? DENIALS.get(by) ?? 'The person in control denied this.');
}

function requestDecision(
  conversation: Conversation,
  observation: DecisionRequested,
  context: CommandContext,
): ConversationEvent[] {
  const { nativeRequest, call, tool, dialogForm, intent, permissionChanges, verdicts } = observation;
  const isUnplanned = conversation.planning && !observation.onlyReads;
  const verdict = isUnplanned ? { allow: false, rule: PLAN_RULE } : verdicts[conversation.run.policy.mode];
  const decision = `${context.id}.decision`;
  const shown = shownIntent(intent);
  const question: Question = {
    id: decision,
    tool,
    dialogForm,
    intent: storedText(shown, context.id),
    complete: shown === intent,
    permissionChanges,
  };
  const requested: ConversationEvent = {
    type: 'decision-requested',
    question,
    nativeRequest,
    call,
    intentDigest: sha256(intent),
  };
  const projected: ConversationEvent = { type: 'approval-projected', decision };
  const answered = (allow: boolean, by: string, rule: string | null = null): ConversationEvent => ({
    type: 'decision-answered',
    decision,
    allow,
    by,
    request: null,
    rule,
  });

  if (dialogForm !== 'permission') return [requested, projected, answered(false, 'decklog:unsupported')];
  if (isTurnBeingStopped(conversation)) return [requested, answered(false, 'decklog:stop')];
  return [requested, verdict ? answered(verdict.allow, 'decklog:policy', verdict.rule) : projected];
}

export function unsupportedReasonOf({ dialogForm }: Question): string | null {
  return dialogForm === 'permission' ? null : 'dialog-unsupported';
}

export function choicesFor(question: Question): ApprovalChoice[] {
  const unsupported = unsupportedReasonOf(question);
  return [
    choice(
      'allow',
      'Allow once',
      'allow-once',
      unsupported ?? (question.complete ? null : 'intent-incomplete'),
    ),
    choice('deny', 'Deny', 'deny', unsupported),
    ...question.permissionChanges.slice(0, MAX_PERMISSION_CHANGES).map((label, index) => {
      const shown = Array.from(label).slice(0, MAX_LABEL_CHARACTERS).join('') || 'Change permissions';
      return choice(`permission-change-${index + 1}`, shown, 'permission-change', 'changes-permissions');
    }),
  ];
}

function choice(
  id: string,
  label: string,
  effect: ApprovalChoice['effect'],
  disabledReason: string | null,
): ApprovalChoice {
  return {
    id,
    label,
    nativeChoice: id,
    effect,
    enabled: disabledReason === null,
    disabledReason,
    cancelSafety: 'not-cancel',
    mappingEvidence: null,
  };
}

export const approvalEvolvers: Evolvers<ApprovalEvent> = {
  'decision-requested'(conversation, { question, nativeRequest, call, intentDigest }) {
    // A connection is no tool call, and a stop has no effect of its to report.
    if (question.dialogForm === 'permission' && question.tool !== NETWORK_TOOL) noteCall(conversation, call);
    conversation.questions.push({ ...question, nativeRequest, call, intentDigest, state: 'asked' });
  },
  'approval-projected'(conversation, { decision }, at) {
    byId(conversation.questions, decision).state = 'shown';
    conversation.lastActivityAt = at;
  },
  'decision-answered'(conversation, { decision, allow, by, rule, allowRule }, at) {
    const { call, nativeRequest, tool } = close(conversation, decision, at);
    if (allow && tool !== NETWORK_TOOL) noteCall(conversation, call).allowed = true;
    else if (allowRule) (conversation.run.hostsByRule ??= []).push({ nativeRequest, rule: allowRule });
    conversation.answers.push({
      decision,
      call,
      nativeRequest,
      allow,
      by,
      ...(rule === PLAN_RULE && { reason: PLAN_DENIAL }),
    });
  },
  'decision-closed'(conversation, { decision, state, evidence }, at) {
    close(conversation, decision, at);
    if ((state === 'cancelled' || state === 'resolved-natively') && evidence !== null)
      conversation.run.stopping?.withdrawn.push({ decision, state, chosen: null, nativeEvidence: evidence });
  },
};

function close(conversation: Conversation, id: string, at: string): AskedQuestion {
  const question = byId(conversation.questions, id);
  if (question.state === 'shown') conversation.lastActivityAt = at;
  return Object.assign(question, { state: 'closed' });
}
