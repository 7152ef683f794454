import { runningCompaction } from '../compaction/compaction.js';
import { ABSENT_OBSERVER_LIFETIME_MS, orphanedConnections } from '../control/connections.js';
import type { Conversation, Moment } from '../conversation.js';
import type { Fact } from '../facts.js';
import { endGrant, NEVER } from '../grants/grants.js';
import { notice } from '../messages/messages.js';
import { isUnderWay } from '../queue/queue-states.js';
import { dispatch, nextToDispatch } from '../queue/turns.js';
import { beginStop, currentStop, forceStopUnasked } from '../stops/begin-stop.js';
import { leaveUnproved } from '../stops/conclude-stop.js';
import { startAllowanceMs, startDeadline } from './reservation.js';

export const PROOF_TIMEOUT_MS = 10_000;
const NOW = 0;

export interface HostIdentity {
  id: string;
  incarnation: string;
}

/** Something that Decklog must do unasked, from a given time on. */
interface Duty {
  dueAt: number;
  perform: (moment: Moment) => Fact[];
}

/** In epoch milliseconds; infinite when the conversation waits for nothing. */
export function nextDutyAt(conversation: Conversation, host: HostIdentity): number {
  return Math.min(...dutiesOf(conversation, host).map(({ dueAt }) => dueAt));
}

/** One duty to a decision, so that each sees what the last one did. */
export function performDueDuty(conversation: Conversation, host: HostIdentity, moment: Moment): Fact[] {
  const now = Date.parse(moment.at);
  return (
    dutiesOf(conversation, host)
      .find(({ dueAt }) => dueAt <= now)
      ?.perform(moment) ?? []
  );
}

/** Whether a server that starts can leave the conversation unread: no duty could fall due in it, for any host. */
export function isDormant(conversation: Conversation): boolean {
  const connected = conversation.connections.some(({ state }) => state === 'connected');
  return conversation.binding.state === 'stopped' && !connected && expiries(conversation).length === 0;
}

function dutiesOf(conversation: Conversation, host: HostIdentity): Duty[] {
  const runsHere = conversation.binding.scope.host === host.id && conversation.binding.state !== 'stopped';
  return [
    ...(runsHere ? runDuties(conversation, host.incarnation) : []),
    ...expiries(conversation),
    ...orphans(conversation, host),
  ];
}

function runDuties(conversation: Conversation, incarnation: string): Duty[] {
  const { run, binding } = conversation;
  const stop = currentStop(conversation);
  const begun = run.stopping?.begun;
  const mustBegin =
    stop?.state === 'fenced' && (stop.mode === 'force-stop' || run.incarnation === incarnation);

  if (mustBegin) return [{ dueAt: NOW, perform: () => [{ type: 'stop-begun', stop: stop.id, incarnation }] }];
  if ((begun?.incarnation ?? run.incarnation) !== incarnation) {
    return [
      {
        dueAt: NOW,
        perform: (moment) => beginStop(conversation, { mode: 'force-stop', cause: 'host-restarted' }, moment),
      },
    ];
  }
  if (stop && begun) {
    const dueAt = Date.parse(begun.at) + PROOF_TIMEOUT_MS;
    return stop.state === 'uncertain'
      ? []
      : [{ dueAt, perform: (moment) => leaveUnproved(conversation, stop, null, moment) }];
  }
  return binding.state === 'reserved' ? [startTimeout(conversation)] : workDuties(conversation);
}

function startTimeout(conversation: Conversation): Duty {
  return {
    dueAt: Date.parse(startDeadline(conversation)),
    perform: (moment) => [
      ...notice(
        `The harness was not ready within ${startAllowanceMs(conversation) / 1000} seconds. Run "decklog doctor" on its host.`,
        moment,
      ),
      ...forceStopUnasked(conversation, 'start-timed-out', moment),
    ],
  };
}

function workDuties(conversation: Conversation): Duty[] {
  if (runningCompaction(conversation)) return [];
  const next = nextToDispatch(conversation);
  if (next) return [{ dueAt: NOW, perform: (moment) => dispatch(conversation, next, moment) }];

  const { idleStopSeconds } = conversation.run;
  const busy = conversation.decisions.length > 0 || conversation.queue.some(({ state }) => isUnderWay(state));
  if (busy || idleStopSeconds === null) return [];
  const dueAt = Date.parse(conversation.lastActivityAt) + idleStopSeconds * 1000;
  return [{ dueAt, perform: (moment) => forceStopUnasked(conversation, 'idle', moment) }];
}

function expiries(conversation: Conversation): Duty[] {
  const { grants, confirmations, absences, binding } = conversation;
  return [
    ...grants
      .filter(({ expiresAt }) => expiresAt !== NEVER)
      .map((grant): Duty => ({
        dueAt: Date.parse(grant.expiresAt),
        perform: (moment) => endGrant(conversation, grant, 'grant-expired', moment),
      })),
    ...confirmations.map(({ id, expiresAt }): Duty => ({
      dueAt: Date.parse(expiresAt),
      perform: () => [{ type: 'confirmation-expired', confirmation: id }],
    })),
    ...absences
      .filter(({ connection }) => connection !== binding.controllerConnection)
      .map(({ connection, since }): Duty => ({
        dueAt: Date.parse(since) + ABSENT_OBSERVER_LIFETIME_MS,
        perform: () => [{ type: 'connection-expired', connection }],
      })),
  ];
}

function orphans(conversation: Conversation, { id, incarnation }: HostIdentity): Duty[] {
  return orphanedConnections(conversation, id, incarnation).map((connection) => ({
    dueAt: NOW,
    perform: () => [{ type: 'connection-dropped', connection }],
  }));
}
