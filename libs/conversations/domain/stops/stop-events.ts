import type { CohortProof, EffectReport, Stop, TurnProof } from '../../../contracts/index.js';
import { byId, targetOf, type Conversation, type Evolvers } from '../conversation.js';
import { announce } from '../messages/transcript.js';
import { moveReceipt } from '../requests/request-events.js';
import { externalEffectsOf } from './effect-report.js';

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
