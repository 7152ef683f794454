import { digestOf } from '../../../contracts/digest.js';
import {
  DecklogError,
  MAX_PROOF_ITEMS,
  type EffectReport,
  type StopObservation,
  type TurnProof,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation, Stopping, ToolCall } from '../state/conversation.js';
import type { ConversationEvent } from '../state/events.js';
import { closePendingDecisions } from '../turns/approvals.js';
import { notice } from '../turns/messages.js';
import { cutOffTurn } from '../turns/turns.js';

const MAX_DECISION_OUTCOMES = 32;
const MAX_NATIVE_PENDING = 100;

type Observed<Type> = Extract<StopObservation, { type: Type }>;

/** Only the binding's current stop can end it or reopen it. Evidence that comes late still counts. */
export function observeStop(
  conversation: Conversation,
  observation: StopObservation,
  context: CommandContext,
): ConversationEvent[] {
  const stop = conversation.run.stopping;
  if (stop?.id !== observation.stop || conversation.binding.state === 'stopped') return [];
  if (observation.type === 'turn-checked')
    return stop.mode === 'force-stop' ? [] : turnChecked(conversation, stop, observation, context);
  return stop.mode === 'force-stop' ? processesEnded(conversation, stop, observation, context) : [];
}

export function leaveUnproved(
  conversation: Conversation,
  stop: Stopping,
  proof: TurnProof | null,
  context: CommandContext,
): ConversationEvent[] {
  // After an interrupt or a revocation the harness is still there, and may yet settle the turn itself.
  const closing = stop.mode === 'force-stop' ? endWork(conversation, stop, 'unknown', context) : [];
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
  const stop = conversation.run.stopping;
  if (stop?.mode !== 'force-stop' || conversation.binding.state !== 'uncertain') {
    throw new DecklogError(
      'refused',
      'Only a force-stop that ended as uncertain can be attested.',
      'Force-stop first.',
    );
  }
  const effects = effectReport(conversation, stop, context);
  return [
    ...endWork(conversation, stop, 'unknown', context),
    ...notice(
      `The person in control attests that the agent's processes are gone. This is not a proof. Their statement: ${statement}`,
      context,
    ),
    { type: 'run-deemed-stopped', stop: stop.id, effects, grounds: 'controller-attestation', statement },
  ];
}

function processesEnded(
  conversation: Conversation,
  stop: Stopping,
  { basis, members, ...reported }: Observed<'cohort-ended'>,
  context: CommandContext,
): ConversationEvent[] {
  const effects = effectReport(conversation, stop, context);
  const closing = endWork(conversation, stop, 'ended', context);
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
    members: members.map(({ command, ...member }) => member),
  } as const);
  const commands = members.map(({ command }) => command ?? null);
  const proved = membershipComplete && members.every(({ terminatedAt }) => terminatedAt !== null);
  if (proved) return [...closing, { type: 'run-stopped', stop: stop.id, effects, proof, commands }];
  // What a later instance of the host reports is not counted, so its repeats are known by this.
  if (stop.hasProcessList) return [];
  return [
    ...endWork(conversation, stop, 'unknown', context),
    { type: 'stop-unproved', stop: stop.id, effects, proof, commands },
  ];
}

function turnChecked(
  conversation: Conversation,
  stop: Stopping,
  { turnState, nativePending }: Observed<'turn-checked'>,
  context: CommandContext,
): ConversationEvent[] {
  const interrupting = stop.mode === 'interrupt';
  const proved =
    nativePending.length === 0 && turnState === (interrupting ? 'interrupted' : 'input-reconciled');
  const effects = effectReport(conversation, stop, context);

  const proof: TurnProof = evidenceFor(conversation, stop, context, {
    kind: 'turnProof' as const,
    turnState,
    nativeQueue: proved ? ('cleared' as const) : ('unknown' as const),
    nativePending: nativePending.slice(0, MAX_NATIVE_PENDING),
    approvalDisposition: proved ? approvalDispositionOf(conversation, stop) : ('uncertain' as const),
    effectsEvidence: effects.id,
    decisionOutcomes: stop.withdrawn.slice(0, MAX_DECISION_OUTCOMES),
  });
  if (!proved) return leaveUnproved(conversation, stop, proof, context);
  return [
    ...(interrupting ? endWork(conversation, stop, 'ended', context) : []),
    { type: 'admission-reopened', stop: stop.id, effects, proof },
  ];
}

function approvalDispositionOf(
  { questions }: Conversation,
  stop: Stopping,
): TurnProof['approvalDisposition'] {
  if (stop.mode === 'revocation') return questions.length > 0 ? 'pending-reprojected' : 'resolved';
  return stop.hadQuestions ? 'cancelled' : 'resolved';
}

function endWork(
  conversation: Conversation,
  { mode, cause }: Stopping,
  turn: 'ended' | 'unknown',
  context: CommandContext,
): ConversationEvent[] {
  const asked = mode === 'interrupt' ? 'interrupted' : 'force-stopped';
  return [
    ...closePendingDecisions(conversation, turn, context),
    ...cutOffTurn(conversation, cause === 'requested' ? asked : cause),
  ];
}

type Invocation = EffectReport['invocations'][number];
type EvidenceFields = Omit<EffectReport, 'kind' | 'invocations'>;

function effectReport(conversation: Conversation, stop: Stopping, context: CommandContext): EffectReport {
  const invocations = conversation.calls.slice(-MAX_PROOF_ITEMS).map((call) => invocationOf(call, stop));
  return evidenceFor(conversation, stop, context, { kind: 'effectReport', invocations } as const);
}

/** `verificationDigest` is the digest of the record without that field, so anyone can check it. */
function evidenceFor<Body extends { kind: string }>(
  { id, binding }: Conversation,
  stop: Stopping,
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

function invocationOf({ id, allowed, ended, background }: ToolCall, { mode }: Stopping): Invocation {
  if (background)
    return {
      id,
      disposition: background === 'running' && mode === 'revocation' ? 'pending' : 'uncertain',
      evidence: null,
    };
  if (ended && (allowed || ended.outcome !== 'uncertain'))
    return { id, disposition: ended.outcome, evidence: ended.evidence };
  // A revocation leaves the turn running, so what has not ended yet still may.
  if (mode === 'revocation' && !ended) return { id, disposition: 'pending', evidence: null };
  return allowed
    ? { id, disposition: 'uncertain', evidence: null }
    : { id, disposition: 'not-started', evidence: 'gate-never-opened' };
}

/** The agent may be working still, so its turn stays open for what the host has yet to report. */
export function strandStop(
  conversation: Conversation,
  stop: Stopping,
  context: CommandContext,
): ConversationEvent[] {
  return [
    ...(stop.mode === 'force-stop' ? closePendingDecisions(conversation, 'unknown', context) : []),
    { type: 'stop-stranded', stop: stop.id, effects: effectReport(conversation, stop, context) },
  ];
}
