import { sha256 } from '../../../contracts/digest.js';
import {
  MAX_TEXT_CHARACTERS,
  splitText,
  type Approval,
  type ApprovalChoice,
  type GateObservation,
  type NativeDecision,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { announce } from '../../projections/feed/feed.js';
import { moveReceipt } from '../requests/admission.js';
import { byId, targetOf, type Conversation, type Evolvers } from '../state/conversation.js';
import type { ConversationEvent } from '../state/events.js';
import { runningPrompt } from '../state/queries.js';
import { Refusal, type Admitted } from '../state/request.js';
import { storedText, type StoredText } from '../state/stored-text.js';
import { isTurnBeingStopped } from '../stops/begin-stop.js';
import { noteCall } from '../stops/conclude-stop.js';

type DecisionRequested = Extract<GateObservation, { type: 'decision-requested' }>;

const DENIALS = new Map([
  ['decklog:policy', "The seat's policy does not allow this."],
  ['decklog:stop', 'The turn is being stopped.'],
  ['decklog:unsupported', 'This kind of dialog cannot be shown here. Ask in an ordinary message instead.'],
]);

export function answerApproval(
  conversation: Conversation,
  { id, grant, command }: Admitted<'approval'>,
): ConversationEvent[] {
  const approval = conversation.approvals.find((candidate) => candidate.id === command.approval);
  if (!approval) throw new Refusal('approval-not-pending');
  if (command.intentDigest !== approval.intentDigest) throw new Refusal('intent-mismatch');
  const choice = approval.choices.find((candidate) => candidate.id === command.choice);
  if (!choice?.enabled) throw new Refusal('choice-unavailable');
  const allow = choice.effect === 'allow-once';
  return [
    {
      type: 'decision-answered',
      decision: approval.decision,
      allow,
      by: grant.actor,
      request: id,
      rule: null,
    },
  ];
}

export function reprojectApprovals({ decisions }: Conversation): ConversationEvent[] {
  return decisions.map(({ id }) => ({ type: 'approval-projected', decision: id }));
}

export function observeGate(
  conversation: Conversation,
  observation: GateObservation,
  context: CommandContext,
): ConversationEvent[] {
  if (observation.type === 'decision-requested') return requestDecision(conversation, observation, context);
  const state = isTurnBeingStopped(conversation) ? 'cancelled' : 'resolved-natively';
  return conversation.decisions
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
  return conversation.decisions.map(({ id }) =>
    turn === 'ended'
      ? { type: 'decision-closed', decision: id, state: ending, evidence: context.id }
      : { type: 'decision-closed', decision: id, state: 'uncertain', evidence: null },
  );
}

/** As much of an intent as an approval can hold. */
export function shownIntent(intent: string): string {
  return splitText(intent, MAX_TEXT_CHARACTERS)[0] ?? '';
}

/** What the model is told of a denial. */
export function explanationOf({ allow, by }: Answer): string {
  return allow ? '' : (DENIALS.get(by) ?? 'The person in control denied this.');
}

function requestDecision(
  conversation: Conversation,
  observation: DecisionRequested,
  context: CommandContext,
): ConversationEvent[] {
  const { nativeRequest, call, tool, dialogForm, intent, permissionChanges, verdicts } = observation;
  const verdict = verdicts[conversation.run.policy.mode];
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

const MAX_PERMISSION_CHANGES = 30;
const MAX_LABEL_CHARACTERS = 500;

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

/** What is shown of a decision, each time it is put to a controller. Its id is the decision's. */
export interface Question {
  id: string;
  tool: string;
  dialogForm: Approval['dialogForm'];
  intent: StoredText;
  /** False when `intent` is only the start of what would run. */
  complete: boolean;
  permissionChanges: string[];
}

/** A decision that the harness is to be told of, kept until its tool call or turn has ended. */
export interface Answer {
  decision: string;
  call: string;
  nativeRequest: string;
  allow: boolean;
  by: string;
}

export type UnansweredState = Exclude<NativeDecision['state'], 'pending' | 'resolved'>;

export type ApprovalEvent =
  | {
      type: 'decision-requested';
      question: Question;
      nativeRequest: string;
      call: string;
      intentDigest: string;
    }
  | { type: 'approval-projected'; decision: string }
  /** `by` is an actor, or one of Decklog's own, such as `decklog:policy` with the rule that it followed. */
  | {
      type: 'decision-answered';
      decision: string;
      allow: boolean;
      by: string;
      request: string | null;
      rule: string | null;
    }
  | { type: 'decision-closed'; decision: string; state: UnansweredState; evidence: string | null };

export const approvalEvolvers: Evolvers<ApprovalEvent> = {
  'decision-requested'(conversation, { question, nativeRequest, call, intentDigest }) {
    const { branch, execution, policyRevision } = conversation.binding;
    if (question.dialogForm === 'permission') noteCall(conversation, call);
    conversation.questions.push(question);
    conversation.decisions.push({
      version: 2,
      kind: 'nativeDecision',
      id: question.id,
      conversation: conversation.id,
      branch,
      execution,
      nativeRequest,
      toolCall: call,
      intentDigest,
      policyRevision,
      state: 'pending',
      chosen: null,
      resolvedBy: null,
      nativeEvidence: null,
    });
  },

  'approval-projected'(conversation, { decision }, at) {
    const { nativeRequest, toolCall, intentDigest, policyRevision } = byId(conversation.decisions, decision);
    const question = byId(conversation.questions, decision);
    const target = targetOf(conversation);
    for (const earlier of pendingApprovals(conversation, decision)) earlier.state = 'superseded';
    conversation.approvals.push({
      version: 2,
      kind: 'approval',
      id: `${decision}.${target.controllerGeneration}`,
      target,
      decision,
      nativeRequest,
      toolCall,
      tool: question.tool,
      intentDigest,
      policyRevision,
      dialogForm: question.dialogForm,
      intentDisplay: { text: question.intent, visibility: 'available', complete: question.complete },
      choices: choicesFor(question),
      unsupportedReason: unsupportedReasonOf(question),
      state: 'pending',
      deadline: null,
      chosen: null,
      resolvedBy: null,
      createdAt: at,
    });
    announce(conversation, 'approval-pending', at, { request: runningPrompt(conversation)?.request ?? null });
  },

  'decision-answered'(conversation, { decision, allow, by, request }, at) {
    const { toolCall: call, nativeRequest } = byId(conversation.decisions, decision);
    if (allow) noteCall(conversation, call).allowed = true;
    conversation.answers.push({ decision, call, nativeRequest, allow, by });
    const event = settle(
      conversation,
      decision,
      { state: 'resolved', chosen: allow ? 'allow' : 'deny', resolvedBy: by },
      at,
    );
    if (event) moveReceipt(conversation, request, 'finished', { event });
  },

  'decision-closed'(conversation, { decision, state, evidence }, at) {
    byId(conversation.decisions, decision).nativeEvidence = evidence;
    if ((state === 'cancelled' || state === 'resolved-natively') && evidence !== null)
      conversation.run.stopping?.withdrawn.push({ decision, state, chosen: null, nativeEvidence: evidence });
    settle(conversation, decision, { state, chosen: null, resolvedBy: null }, at);
  },
};

function pendingApprovals(conversation: Conversation, decision: string): Conversation['approvals'] {
  return conversation.approvals.filter(
    (approval) => approval.decision === decision && approval.state === 'pending',
  );
}

/** Returns the event's id. A decision that no person was shown has no approval, and so no event. */
function settle(
  conversation: Conversation,
  decision: string,
  outcome: Pick<NativeDecision, 'state' | 'chosen' | 'resolvedBy'>,
  at: string,
): string | undefined {
  Object.assign(byId(conversation.decisions, decision), outcome);
  const [approval] = pendingApprovals(conversation, decision);
  if (!approval) return undefined;
  Object.assign(approval, outcome);
  return announce(conversation, 'approval-resolved', at, {
    request: runningPrompt(conversation)?.request ?? null,
  });
}
