import { DecklogError, type Binding, type Isolation, type Scope } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Placement } from '../../../hosts/index.js';
import type { Conversation, Evolvers, Run } from '../state/conversation.js';
import type { ConversationEvent, RunEvent } from '../state/events.js';
import { timeAfter } from '../state/queries.js';
import { Refusal, type Admitted } from '../state/request.js';
import type { Reservation, RunPolicy } from '../state/shapes.js';
import { consumeConfirmation } from '../stops/confirmations.js';
import { notice } from '../turns/messages.js';
import { noticeOfImposedPolicy, policyOfNewRun, revisePolicy, revisionOf } from '../turns/policy.js';

const START_TIMEOUT_MS = 60_000;

interface Lineage {
  snapshotDigest: string;
  request: string | null;
  /** The native session to go on with, or null to start a new one. */
  resumes: string | null;
  isolation: Isolation | undefined;
  earlierPolicy?: RunPolicy;
}

export function scopeOf({ host, seat, workspace }: Placement, conversation: string): Scope {
  return { host, seat: seat.id, project: workspace.id, workspace: workspace.id, conversation };
}

export function reservation(
  { incarnation, seat, workspace }: Placement,
  { id }: CommandContext,
  { snapshotDigest, request, resumes, isolation, earlierPolicy }: Lineage,
): Reservation {
  const { harness, model, equipment, engineDigest, configDigest, idleStopSeconds } = seat;
  const policy = policyOfNewRun(seat, isolation, earlierPolicy);
  return {
    binding: {
      id: `${id}.binding`,
      execution: `${id}.execution`,
      cohortRef: `${id}.cohort`,
      nativeSession: resumes ?? id,
      harness,
      engineDigest,
      configDigest,
      policyRevision: revisionOf(policy),
      sourceRootRef: workspace.sourceRootRef,
      snapshotDigest,
    },
    seat: { model, equipment },
    run: {
      incarnation,
      resume: resumes !== null,
      request,
      worktreeSeconds: workspace.worktreeSeconds,
      idleStopSeconds,
      policy,
    },
  };
}

export function startAllowanceMs({ isolation, run }: Conversation): number {
  return START_TIMEOUT_MS + (isolation === 'worktree' ? run.worktreeSeconds * 1000 : 0);
}

export function startDeadline(conversation: Conversation): string {
  return timeAfter(conversation.binding.createdAt, startAllowanceMs(conversation));
}

/** Starts a new run on the same native session. It sends no old prompt. */
export function recover(conversation: Conversation, request: Admitted<'recover'>): ConversationEvent[] {
  const { binding, nativeHistory } = conversation;
  if (request.command.stop !== binding.stop) throw new Refusal('stop-mismatch');
  const consumed = consumeConfirmation(conversation, request);
  const { recovery } = request.lookups;
  if (recovery?.placement.seat.harness !== binding.harness) throw new Refusal('seat-unavailable');
  const hasSession =
    recovery.nativeSessionExists ||
    Boolean(conversation.imported?.history ?? conversation.forked?.start?.memory);
  if (nativeHistory === 'settled' && !hasSession) throw new Refusal('native-session-missing');

  return [consumed, ...restartRun(conversation, { ...recovery, hasSession, request: request.id }, request)];
}

/** With no request, for a task's next attempt, which goes on with the files even if the agent's memory is gone. */
export function restartRun(
  conversation: Conversation,
  {
    placement,
    hasSession,
    snapshotDigest,
    request,
  }: Pick<Lineage, 'snapshotDigest' | 'request'> & { placement: Placement; hasSession: boolean },
  context: CommandContext,
): ConversationEvent[] {
  const { binding, isolation, run, hasHistory } = conversation;
  const resumes = hasSession && isWorthResuming(conversation) ? binding.nativeSession : null;
  const lineage = { snapshotDigest, request, resumes, isolation, earlierPolicy: run.policy };
  return [
    { type: 'run-reserved', reservation: reservation(placement, context, lineage) },
    ...(resumes === null && hasHistory
      ? notice('The agent starts afresh. It does not remember anything above.', context)
      : []),
    ...noticeOfImposedPolicy(conversation, placement.seat, context),
  ];
}

export function resetNativeSession(conversation: Conversation): ConversationEvent[] {
  if (conversation.binding.state !== 'stopped') {
    throw new DecklogError(
      'refused',
      'The native session can only be reset while the agent is stopped.',
      'Force-stop first.',
    );
  }
  return conversation.nativeHistory === 'reset' ? [] : [{ type: 'native-session-reset' }];
}

/** A first turn that was cut off is worth remembering, unless it left a file that the harness has failed to open. */
export function isWorthResuming({ nativeHistory, run }: Conversation): boolean {
  if (nativeHistory !== 'none') return nativeHistory === 'settled';
  return !run.resume || run.readyAt !== null;
}

export const runEvolvers: Evolvers<RunEvent> = {
  'run-reserved'(conversation, { reservation }, at) {
    conversation.binding = reservedBinding(conversation.binding, reservation, at);
    conversation.run = reservedRun(reservation);
    conversation.calls = [];
    conversation.answers = [];
    if (conversation.planning) revisePolicy(conversation);
    if (!reservation.run.resume) conversation.nativeHistory = 'none';
  },

  'run-activated'(conversation, _event, at) {
    const { binding, run } = conversation;
    binding.state = 'active';
    binding.admission = 'open';
    run.readyAt = at;
    delete conversation.imported?.history;
    delete conversation.forked?.start;
    conversation.lastActivityAt = at;
  },

  'host-disconnected'(conversation, _event, at) {
    conversation.run.hostAway = true;
    conversation.lastActivityAt = at;
  },

  'host-reconnected'(conversation, _event, at) {
    conversation.run.hostAway = false;
    conversation.lastActivityAt = at;
  },

  'native-session-reset'(conversation) {
    conversation.nativeHistory = 'reset';
  },

  // No rule depends on these. The first is for whoever reads the log beside the harness's own file.
  'native-entries-found': () => undefined,
  'model-retry-scheduled': () => undefined,
};

export function reservedBinding(
  kept: Pick<Binding, 'scope' | 'branch' | 'controllerGeneration' | 'controllerConnection'>,
  reservation: Reservation,
  at: string,
): Binding {
  return {
    version: 2,
    kind: 'binding',
    ...kept,
    ...reservation.binding,
    state: 'reserved',
    admission: 'closed',
    createdAt: at,
    stop: null,
  };
}

export function reservedRun(reservation: Reservation): Run {
  return {
    ...reservation.run,
    compaction: null,
    ownTurn: null,
    readyAt: null,
    observed: 0,
    hostAway: false,
    stopping: null,
    writtenOff: false,
  };
}
