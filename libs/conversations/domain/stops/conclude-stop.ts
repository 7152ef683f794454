import {
  DecklogError,
  type CohortProof,
  type Stop,
  type StopObservation,
  type TurnProof,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { closePendingDecisions } from '../approvals/approvals.js';
import type { Conversation } from '../conversation.js';
import type { ConversationEvent } from '../events.js';
import { notice } from '../messages/messages.js';
import { cutOffTurn } from '../queue/turns.js';
import { currentStop } from './begin-stop.js';
import { effectReport, evidenceFor } from './effect-report.js';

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
