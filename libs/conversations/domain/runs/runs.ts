import {
  DecklogError,
  type Binding,
  type Capability,
  type Isolation,
  type Seat,
  type SeatOffer,
  type Usage,
  type WorkspaceOffer,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { announce } from '../../projections/feed/feed.js';
import { requireObserver } from '../access/grants.js';
import { moveReceipt } from '../requests/admission.js';
import { timeAfter, type Conversation, type Evolvers } from '../state/conversation.js';
import type { ConversationEvent } from '../state/events.js';
import { Refusal, type Admitted } from '../state/request.js';
import type { Stopping } from '../stops/begin-stop.js';
import { consumeConfirmation } from '../stops/confirmations.js';
import type { Compaction } from '../turns/compaction.js';
import { notice } from '../turns/messages.js';
import { noticeOfImposedPolicy, policyOfNewRun, revisionOf, type RunPolicy } from '../turns/policy.js';

export const START_TIMEOUT_MS = 60_000;

/** Where a run is to start. */
export interface Placement {
  host: string;
  incarnation: string;
  seat: SeatOffer;
  workspace: WorkspaceOffer;
}

interface Lineage {
  snapshotDigest: string;
  request: string | null;
  /** The native session to go on with, or null to start a new one. */
  resumes: string | null;
  isolation: Isolation | undefined;
  earlierPolicy?: RunPolicy;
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
  const hasSession = recovery.nativeSessionExists || conversation.imported?.history !== undefined;
  if (nativeHistory === 'settled' && !hasSession) throw new Refusal('native-session-missing');

  const resumes = hasSession && isWorthResuming(conversation) ? binding.nativeSession : null;
  const forgets = resumes === null && conversation.transcript.lastEntry !== null;
  return [
    consumed,
    {
      type: 'run-reserved',
      reservation: reservation(recovery.placement, request, {
        snapshotDigest: recovery.snapshotDigest,
        request: request.id,
        resumes,
        isolation: conversation.isolation,
        earlierPolicy: conversation.run.policy,
      }),
    },
    ...(forgets ? notice('The agent starts afresh. It does not remember anything above.', request) : []),
    ...noticeOfImposedPolicy(conversation, recovery.placement.seat, request),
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

/** For a controller's acts that the contract has no operation for, and that so come without a connection. */
export function requireController(
  state: Conversation | null,
  actor: string,
  capability: Capability,
  at: string,
): Conversation {
  const { conversation, grant } = requireObserver(state, actor, at);
  const controller = conversation.connections.find(
    ({ id }) => id === conversation.binding.controllerConnection,
  );
  if (controller?.grant === grant.id && grant.capabilities.includes(capability)) return conversation;
  throw new DecklogError(
    'forbidden',
    `This needs control of the conversation and the ${capability} capability.`,
    conversation.binding.admission === 'open' ? 'Take control first.' : 'Acquire recovery control first.',
  );
}

/** A first turn that was cut off is worth remembering, unless it left a file that the harness has failed to open. */
function isWorthResuming({ nativeHistory, run }: Conversation): boolean {
  if (nativeHistory !== 'none') return nativeHistory === 'settled';
  return !run.resume || run.readyAt !== null;
}

/** What the binding needs that its record has no place for. */
export interface Run {
  /** The incarnation of the host that was told to start it. */
  incarnation: string;
  resume: boolean;
  /** The `recover` that asked for it. */
  request: string | null;
  idleStopSeconds: number | null;
  /** Added to the time allowed for the start, if the conversation has a worktree. */
  worktreeSeconds: number;
  policy: RunPolicy;
  compaction: Compaction | null;
  readyAt: string | null;
  /** The number of the last observation that gave an event. */
  observed: number;
  /** From when clients are told that the host is not connected, until it is back. */
  hostAway: boolean;
  stopping: Stopping | null;
  /** Once a force-stop has concluded, even as unproved, the run's turn and messages are closed for good. */
  writtenOff: boolean;
}

export interface Reservation {
  binding: Pick<
    Binding,
    | 'id'
    | 'harness'
    | 'nativeSession'
    | 'execution'
    | 'engineDigest'
    | 'configDigest'
    | 'policyRevision'
    | 'sourceRootRef'
    | 'snapshotDigest'
    | 'cohortRef'
  >;
  /** For whoever reads the log. No rule depends on it, and an import has none. */
  seat?: Pick<Seat, 'model' | 'equipment'>;
  run: Pick<Run, 'incarnation' | 'resume' | 'request' | 'idleStopSeconds' | 'policy' | 'worktreeSeconds'>;
}

export type RunEvent =
  | { type: 'run-reserved'; reservation: Reservation }
  | { type: 'run-activated' }
  | { type: 'host-disconnected' }
  | { type: 'host-reconnected' }
  | { type: 'native-session-reset' }
  | { type: 'native-entries-found'; entries: { minted: string; native: string }[] }
  | { type: 'usage-measured'; model: string; usage: Usage };

export const runEvolvers: Evolvers<RunEvent> = {
  'run-reserved'(conversation, { reservation }, at) {
    conversation.binding = reservedBinding(conversation.binding, reservation, at);
    conversation.run = reservedRun(reservation);
    conversation.calls = [];
    conversation.answers = [];
    if (!reservation.run.resume) conversation.nativeHistory = 'none';
  },

  'run-activated'(conversation, _event, at) {
    const { binding, run } = conversation;
    binding.state = 'active';
    binding.admission = 'open';
    run.readyAt = at;
    delete conversation.imported?.history;
    conversation.lastActivityAt = at;
    if (run.request === null) return;
    const event = announce(conversation, 'reconciled', at, { request: run.request });
    moveReceipt(conversation, run.request, 'finished', { event });
  },

  'host-disconnected'(conversation, _event, at) {
    conversation.run.hostAway = true;
    announce(conversation, 'disconnected', at, {});
  },

  'host-reconnected'(conversation, _event, at) {
    conversation.run.hostAway = false;
    announce(conversation, 'reconciled', at, {});
  },

  'native-session-reset'(conversation) {
    conversation.nativeHistory = 'reset';
  },

  // The mapping is for whoever reads the log beside the harness's own file. No rule depends on it.
  'native-entries-found': () => undefined,

  'usage-measured'({ usage: total }, { usage }) {
    for (const measure of Object.keys(total) as (keyof Usage)[]) total[measure] += usage[measure];
  },
};

export function reservedBinding(
  {
    scope,
    branch,
    controllerGeneration,
    controllerConnection,
  }: Pick<Binding, 'scope' | 'branch' | 'controllerGeneration' | 'controllerConnection'>,
  reservation: Reservation,
  at: string,
): Binding {
  return {
    version: 2,
    kind: 'binding',
    ...reservation.binding,
    scope,
    branch,
    controllerGeneration,
    controllerConnection,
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
    readyAt: null,
    observed: 0,
    hostAway: false,
    stopping: null,
    writtenOff: false,
  };
}
