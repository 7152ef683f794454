import {
  DecklogError,
  type CohortProof,
  type EffectReport,
  type Stop,
  type TurnProof,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { announce } from '../../projections/feed/feed.js';
import { requireObserver } from '../access/grants.js';
import { returnedDraftId, returnQueueAsDrafts } from '../prompts/queue.js';
import { moveReceipt } from '../requests/admission.js';
import { byId, targetOf, type Conversation, type Evolvers } from '../state/conversation.js';
import type { ConversationEvent } from '../state/events.js';
import type { Admitted } from '../state/request.js';
import { notice } from '../turns/messages.js';
import { externalEffectsOf } from './conclude-stop.js';
import { consumeConfirmation } from './confirmations.js';

interface StopOrder {
  mode: Stop['mode'];
  cause: StopCause;
  /** The client's request, whose receipt follows the stop. */
  request?: string;
  revokedConnection?: string;
}

export function interrupt(conversation: Conversation, request: Admitted<'interrupt'>): ConversationEvent[] {
  return beginStop(conversation, { mode: 'interrupt', cause: 'requested', request: request.id }, request);
}

export function forceStop(conversation: Conversation, request: Admitted<'force-stop'>): ConversationEvent[] {
  return [
    consumeConfirmation(conversation, request),
    ...beginStop(conversation, { mode: 'force-stop', cause: 'requested', request: request.id }, request),
  ];
}

/** A force-stop that no client asked for. Where one is under way or done, there is nothing to add. */
export function forceStopUnasked(
  conversation: Conversation,
  cause: StopCause,
  context: CommandContext,
): ConversationEvent[] {
  if (conversation.binding.state === 'stopped' || isBeingForceStopped(conversation)) return [];
  return beginStop(conversation, { mode: 'force-stop', cause }, context);
}

/** Every stop starts alike: one append closes admission and gives the waiting prompts back. */
export function beginStop(
  conversation: Conversation,
  { mode, cause, request, revokedConnection }: StopOrder,
  context: CommandContext,
): ConversationEvent[] {
  const stop = `${context.id}.stop`;
  const returns = returnQueueAsDrafts(conversation, mode);
  return [
    {
      type: 'stop-requested',
      stop,
      mode,
      cause,
      request: request ?? null,
      revokedConnection: revokedConnection ?? null,
    },
    ...returns,
    {
      type: 'stop-fenced',
      stop,
      queueDrafts: returns
        .filter(({ type }) => type === 'prompt-returned')
        .map(({ item }) => returnedDraftId(item)),
      queueFailures: returns.filter(({ type }) => type === 'prompt-abandoned').map(({ item }) => item),
    },
  ];
}

export function currentStop({ stops, binding }: Conversation): Stop | undefined {
  return stops.find(({ id }) => id === binding.stop);
}

export function isBeingForceStopped({ binding }: Conversation): boolean {
  return binding.state === 'stopping';
}

/** A revocation closes admission too, but lets the turn go on. */
export function isTurnBeingStopped(conversation: Conversation): boolean {
  return (currentStop(conversation)?.mode ?? 'revocation') !== 'revocation';
}

/** Taking control and confirming are writes too. So an emergency stop needs only the right to do them. */
export function requireRightToStop(
  state: Conversation | null,
  actor: string,
  takeOver: boolean,
  at: string,
): Conversation {
  const { conversation, grant } = requireObserver(state, actor, at);
  const { controllerConnection, admission } = conversation.binding;
  const controller = conversation.connections.find(({ id }) => id === controllerConnection)?.actor;
  const toControl = admission === 'open' ? 'take-control' : 'recover-control';
  const needed = ['force-stop', 'confirm', ...(controller === actor ? [] : ([toControl] as const))] as const;
  const missing = needed.find((capability) => !grant.capabilities.includes(capability));
  if (missing) throw new DecklogError('forbidden', `This needs the ${missing} capability.`);
  if (takeOver || (controller ?? actor) === actor) return conversation;
  const remedy = 'Take over to stop it all the same.';
  throw new DecklogError('forbidden', `${controller ?? ''} has control of this conversation.`, remedy);
}

/** It may be stored long after it was asked for, when that run has ended in some other way. */
export function recordEmergencyStop(
  conversation: Conversation,
  asked: { execution: string; actor: string; at: string },
  context: CommandContext,
): ConversationEvent[] {
  const { execution, state } = conversation.binding;
  if (execution !== asked.execution || state === 'stopped' || isBeingForceStopped(conversation)) return [];
  return [
    ...notice(`${asked.actor} made an emergency stop at ${asked.at}.`, context),
    ...beginStop(conversation, { mode: 'force-stop', cause: 'requested' }, context),
  ];
}

export type StopCause =
  | 'requested'
  | 'grant-revoked'
  | 'grant-expired'
  | 'harness-lost'
  | 'host-restarted'
  | 'start-timed-out'
  | 'idle'
  | 'archived'
  | 'attempt-ended'
  | 'server-stopping'
  | 'host-stopping'
  | 'log-accepted';

/** What the binding's current stop needs that its record has no place for. */
export interface Stopping {
  cause: StopCause;
  /** When, and to which incarnation of the host, the stop was handed. */
  begun: { at: string; incarnation: string } | null;
  /** The questions that the harness has given up since the stop was requested. */
  withdrawn: TurnProof['decisionOutcomes'];
}

export type StopEvent =
  | {
      type: 'stop-requested';
      stop: string;
      mode: Stop['mode'];
      cause: StopCause;
      request: string | null;
      revokedConnection: string | null;
    }
  | { type: 'stop-fenced'; stop: string; queueDrafts: string[]; queueFailures: string[] }
  | { type: 'stop-begun'; stop: string; incarnation: string }
  | { type: 'stop-unproved'; stop: string; effects: EffectReport; proof: CohortProof | TurnProof | null }
  /** Uncertain because the host is away. It is handed over once that is back. */
  | { type: 'stop-stranded'; stop: string; effects: EffectReport }
  | { type: 'admission-reopened'; stop: string; effects: EffectReport; proof: TurnProof }
  | { type: 'run-stopped'; stop: string; effects: EffectReport; proof: CohortProof }
  /** Stopped on other grounds than a proof. An attestation has the controller's own statement. */
  | {
      type: 'run-deemed-stopped';
      stop: string;
      effects: EffectReport;
      grounds: 'boot-changed' | 'controller-attestation';
      statement: string | null;
    };

export const stopEvolvers: Evolvers<StopEvent> = {
  'stop-requested'(conversation, { stop: id, mode, cause, request, revokedConnection }, at) {
    const { binding, run } = conversation;
    const supersedes = binding.stop;
    conversation.stops.push({
      version: 2,
      kind: 'stop',
      id,
      request,
      target: targetOf(conversation),
      mode,
      state: 'requested',
      queueDrafts: [],
      queueFailures: [],
      cohortRef: binding.cohortRef,
      supervisorEvidence: null,
      effectsEvidence: null,
      turnEvidence: null,
      externalEffects: 'uncertain',
      nativeQueue: 'pending',
      approvalDisposition: conversation.decisions.length > 0 ? 'pending' : 'resolved',
      supersedes,
      revokedConnection,
      createdAt: at,
    });
    binding.stop = id;
    binding.admission = 'closed';
    if (mode === 'force-stop') binding.state = 'stopping';
    run.stopping = { cause, begun: null, withdrawn: [] };

    if (cause === 'harness-lost' || cause === 'host-restarted')
      announce(conversation, 'disconnected', at, { stop: id });
    const announced = announce(conversation, 'stopping', at, { stop: id, request });
    if (run.readyAt === null)
      moveReceipt(conversation, run.request, 'failed', { event: announced, reason: 'start-failed' });
    if (supersedes === null) return;
    const earlier = byId(conversation.stops, supersedes);
    earlier.state = 'superseded';
    moveReceipt(conversation, earlier.request, 'failed', { event: announced, reason: 'superseded' });
  },

  'stop-fenced'(conversation, { stop, queueDrafts, queueFailures }) {
    Object.assign(byId(conversation.stops, stop), { state: 'fenced', queueDrafts, queueFailures });
  },

  'stop-begun'(conversation, { stop: id, incarnation }, at) {
    const stop = byId(conversation.stops, id);
    if (stop.state === 'fenced') stop.state = stop.mode === 'force-stop' ? 'stopping' : 'cancelling';
    conversation.run.hostAway = false;
    if (conversation.run.stopping) conversation.run.stopping.begun = { at, incarnation };
  },

  'stop-unproved'(conversation, event, at) {
    const stop = attachEvidence(conversation, event);
    if (stop.mode === 'force-stop') conversation.run.writtenOff = true;
    markUncertain(conversation, stop, at);
  },

  'stop-stranded': (conversation, event, at) =>
    markUncertain(conversation, attachEvidence(conversation, { ...event, proof: null }), at),

  'admission-reopened'(conversation, event, at) {
    const stop = attachEvidence(conversation, event);
    const { approvalDisposition } = event.proof;
    stop.state = stop.mode === 'interrupt' ? 'turn-interrupted' : 'control-reconciled';
    stop.approvalDisposition =
      approvalDisposition === 'pending-reprojected' ? 'pending' : approvalDisposition;
    Object.assign(conversation.binding, { state: 'active', admission: 'open', stop: null });
    conversation.run.stopping = null;
    finish(conversation, stop, 'reconciled', at);
  },

  'run-stopped': (conversation, event, at) =>
    markStopped(conversation, attachEvidence(conversation, event), at),

  'run-deemed-stopped'(conversation, event, at) {
    const stop = attachEvidence(conversation, { ...event, proof: null });
    stop.supervisorEvidence = event.grounds;
    markStopped(conversation, stop, at);
  },
};

function attachEvidence(
  conversation: Conversation,
  event: { stop: string; effects: EffectReport; proof: CohortProof | TurnProof | null },
): Stop {
  const { effects, proof } = event;
  const stop = byId(conversation.stops, event.stop);
  conversation.evidence = proof ? [effects, proof] : [effects];
  stop.effectsEvidence = effects.id;
  stop.externalEffects = externalEffectsOf(effects);
  stop.supervisorEvidence = proof?.kind === 'cohortProof' ? proof.id : null;
  stop.turnEvidence = proof?.kind === 'turnProof' ? proof.id : null;
  return stop;
}

function markUncertain(conversation: Conversation, stop: Stop, at: string): void {
  stop.state = 'uncertain';
  stop.nativeQueue = 'unknown';
  if (stop.approvalDisposition === 'pending') stop.approvalDisposition = 'uncertain';
  conversation.binding.state = 'uncertain';
  const announced = announce(conversation, 'uncertain', at, { stop: stop.id, request: stop.request });
  moveReceipt(conversation, stop.request, 'failed', { event: announced, reason: 'uncertain' });
}

function markStopped(conversation: Conversation, stop: Stop, at: string): void {
  conversation.run.writtenOff = true;
  stop.state = 'stopped';
  if (stop.approvalDisposition !== 'resolved') stop.approvalDisposition = 'cancelled';
  conversation.binding.state = 'stopped';
  finish(conversation, stop, 'stopped', at);
}

function finish(conversation: Conversation, stop: Stop, type: 'reconciled' | 'stopped', at: string): void {
  stop.nativeQueue = 'cleared';
  const announced = announce(conversation, type, at, { stop: stop.id, request: stop.request });
  moveReceipt(conversation, stop.request, 'finished', { event: announced });
}
