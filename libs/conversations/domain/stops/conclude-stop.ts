import { digestOf } from '../../../contracts/digest.js';
import {
  DecklogError,
  MAX_PROOF_ITEMS,
  type CohortProof,
  type EffectReport,
  type Stop,
  type StopObservation,
  type ToolOutcome,
  type TurnProof,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation } from '../state/conversation.js';
import type { ConversationEvent } from '../state/events.js';
import { closePendingDecisions } from '../turns/approvals.js';
import { notice } from '../turns/messages.js';
import { cutOffTurn } from '../turns/turns.js';
import { currentStop } from './begin-stop.js';

const MAX_DECISION_OUTCOMES = 32;
const MAX_NATIVE_PENDING = 100;

type Observed<Type> = Extract<StopObservation, { type: Type }>;

/** Only the binding's current stop can end it or reopen it. Evidence that comes late still counts. */
export function observeStop(
  conversation: Conversation,
  observation: StopObservation,
  context: CommandContext,
): ConversationEvent[] {
  const stop = currentStop(conversation);
  if (stop?.id !== observation.stop || stop.state === 'stopped') return [];
  if (observation.type === 'turn-checked')
    return stop.mode === 'force-stop' ? [] : turnChecked(conversation, stop, observation, context);
  return stop.mode === 'force-stop' ? cohortEnded(conversation, stop, observation, context) : [];
}

export function leaveUnproved(
  conversation: Conversation,
  stop: Stop,
  proof: CohortProof | TurnProof | null,
  context: CommandContext,
): ConversationEvent[] {
  // After an interrupt or a revocation the harness is still there, and may yet settle the turn itself.
  const closing = stop.mode === 'force-stop' ? endWork(conversation, 'unknown', context) : [];
  return [
    ...closing,
    { type: 'stop-unproved', stop: stop.id, effects: effectReport(conversation, stop, context), proof },
  ];
}

/** The way out where no proof can be had. It is stored under the controller's name, and never shown as a proof. */
export function attestStopped(
  conversation: Conversation,
  statement: string,
  context: CommandContext,
): ConversationEvent[] {
  const stop = currentStop(conversation);
  if (stop?.mode !== 'force-stop' || stop.state !== 'uncertain') {
    throw new DecklogError(
      'refused',
      'Only a force-stop that ended as uncertain can be attested.',
      'Force-stop first.',
    );
  }
  const effects = effectReport(conversation, stop, context);
  return [
    ...endWork(conversation, 'unknown', context),
    ...notice(
      `The person in control attests that the agent's processes are gone. This is not a proof. Their statement: ${statement}`,
      context,
    ),
    { type: 'run-deemed-stopped', stop: stop.id, effects, grounds: 'controller-attestation', statement },
  ];
}

function cohortEnded(
  conversation: Conversation,
  stop: Stop,
  { basis, members, ...reported }: Observed<'cohort-ended'>,
  context: CommandContext,
): ConversationEvent[] {
  const effects = effectReport(conversation, stop, context);
  const closing = endWork(conversation, 'ended', context);
  if (basis === 'rebooted') {
    return [
      ...closing,
      { type: 'run-deemed-stopped', stop: stop.id, effects, grounds: 'boot-changed', statement: null },
    ];
  }
  // A host that knows nothing of a run that did start has lost its notes, as after a restore.
  const isForgotten = basis === 'never-spawned' && conversation.run.readyAt !== null;
  const membershipComplete = reported.membershipComplete && !isForgotten;
  const proof = evidenceFor(conversation, stop, context, {
    kind: 'cohortProof',
    membershipEpoch: basis,
    membershipComplete,
    members,
  } as const);
  const proved = membershipComplete && members.every(({ terminatedAt }) => terminatedAt !== null);
  if (proved) return [...closing, { type: 'run-stopped', stop: stop.id, effects, proof }];
  // What a later incarnation reports is not counted, so its repeats are known by this.
  return stop.supervisorEvidence === null ? leaveUnproved(conversation, stop, proof, context) : [];
}

function turnChecked(
  conversation: Conversation,
  stop: Stop,
  { turnState, nativePending }: Observed<'turn-checked'>,
  context: CommandContext,
): ConversationEvent[] {
  const interrupting = stop.mode === 'interrupt';
  const proved =
    nativePending.length === 0 && turnState === (interrupting ? 'interrupted' : 'input-reconciled');
  const effects = effectReport(conversation, stop, context);
  const withdrawn = conversation.run.stopping?.withdrawn ?? [];
  const proof: TurnProof = evidenceFor(conversation, stop, context, {
    kind: 'turnProof' as const,
    turnState,
    nativeQueue: proved ? ('cleared' as const) : ('unknown' as const),
    nativePending: nativePending.slice(0, MAX_NATIVE_PENDING),
    approvalDisposition: proved ? approvalDispositionOf(conversation, stop) : ('uncertain' as const),
    effectsEvidence: effects.id,
    decisionOutcomes: withdrawn.slice(0, MAX_DECISION_OUTCOMES),
  });
  if (!proved) return leaveUnproved(conversation, stop, proof, context);
  return [
    ...(interrupting ? endWork(conversation, 'ended', context) : []),
    { type: 'admission-reopened', stop: stop.id, effects, proof },
  ];
}

function approvalDispositionOf({ decisions }: Conversation, stop: Stop): TurnProof['approvalDisposition'] {
  if (stop.mode === 'revocation') return decisions.length > 0 ? 'pending-reprojected' : 'resolved';
  return stop.approvalDisposition === 'resolved' ? 'resolved' : 'cancelled';
}

function endWork(
  conversation: Conversation,
  turn: 'ended' | 'unknown',
  context: CommandContext,
): ConversationEvent[] {
  const cause = conversation.run.stopping?.cause ?? 'requested';
  const reason =
    cause === 'requested'
      ? currentStop(conversation)?.mode === 'interrupt'
        ? 'interrupted'
        : 'force-stopped'
      : cause;
  return [...closePendingDecisions(conversation, turn, context), ...cutOffTurn(conversation, reason)];
}

export interface ToolCall {
  id: string;
  /** Whether Decklog's gate ever opened for it. */
  allowed: boolean;
  /** The harness's word on it, and the message that holds that. */
  ended: { outcome: ToolOutcome; evidence: string } | null;
}

type Invocation = EffectReport['invocations'][number];
type EvidenceFields = Omit<EffectReport, 'kind' | 'invocations'>;

export function noteCall(conversation: Conversation, id: string): ToolCall {
  const known = conversation.calls.find((call) => call.id === id);
  if (known) return known;
  const call = { id, allowed: false, ended: null };
  conversation.calls.push(call);
  return call;
}

export function effectReport(conversation: Conversation, stop: Stop, context: CommandContext): EffectReport {
  const invocations = conversation.calls.slice(-MAX_PROOF_ITEMS).map((call) => invocationOf(call, stop));
  return evidenceFor(conversation, stop, context, { kind: 'effectReport', invocations } as const);
}

export function externalEffectsOf({ invocations }: EffectReport): Stop['externalEffects'] {
  const dispositions = new Set(invocations.map(({ disposition }) => disposition));
  if (dispositions.has('uncertain') || dispositions.has('pending')) return 'uncertain';
  return dispositions.has('completed') ? 'completed' : 'none';
}

/** `verificationDigest` is the digest of the record without that field, so anyone can check it. */
export function evidenceFor<Body extends { kind: string }>(
  { id, binding }: Conversation,
  stop: Stop,
  context: CommandContext,
  body: Body,
): Body & EvidenceFields {
  const record = {
    version: 2 as const,
    ...body,
    id: `${context.id}.${body.kind}`,
    authority: binding.scope.host,
    conversation: id,
    execution: binding.execution,
    cohortRef: binding.cohortRef,
    stop: stop.id,
    observedAt: context.at,
  };
  return { ...record, verificationDigest: digestOf(record) };
}

function invocationOf({ id, allowed, ended }: ToolCall, { mode }: Stop): Invocation {
  if (ended && (allowed || ended.outcome !== 'uncertain'))
    return { id, disposition: ended.outcome, evidence: ended.evidence };
  // A revocation leaves the turn running, so what has not ended yet still may.
  if (mode === 'revocation' && !ended) return { id, disposition: 'pending', evidence: null };
  return allowed
    ? { id, disposition: 'uncertain', evidence: null }
    : { id, disposition: 'not-started', evidence: 'gate-never-opened' };
}
