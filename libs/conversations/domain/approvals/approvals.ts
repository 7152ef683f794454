import { sha256 } from '../../../contracts/digest.js';
import { MAX_TEXT_CHARACTERS, splitText, type GateObservation } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation } from '../conversation.js';
import type { ConversationEvent } from '../events.js';
import { storedText } from '../records/stored-text.js';
import { Refusal, type Admitted } from '../requests/admitted.js';
import { isTurnBeingStopped } from '../stops/begin-stop.js';
import type { Answer, Question } from './approval-events.js';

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
