import type { Binding, Seat, Usage } from '../../../contracts/index.js';
import type { Compaction } from '../compaction/compaction-events.js';
import type { Evolvers } from '../conversation.js';
import { announce } from '../messages/transcript.js';
import type { RunPolicy } from '../policy/policy-events.js';
import { moveReceipt } from '../requests/request-events.js';
import type { Stopping } from '../stops/stop-events.js';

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
