import { runningCompaction } from '../compaction/compaction.js';
import { ABSENT_OBSERVER_LIFETIME_MS, orphanedConnections } from '../control/connections.js';
import type { Conversation, Moment } from '../conversation.js';
import type { Fact } from '../facts.js';
import { endGrant, NEVER } from '../grants/grants.js';
import { notice } from '../messages/messages.js';
import { runningPrompt } from '../queue/queue-states.js';
import { dispatch, nextToDispatch } from '../queue/turns.js';
import { beginStop, currentStop, forceStopUnasked } from '../stops/begin-stop.js';
import { leaveUnproved } from '../stops/conclude-stop.js';
import { noteHostAway, noteHostBack, strandStop } from './host-absence.js';
import { startAllowanceMs, startDeadline } from './reservation.js';

export const PROOF_TIMEOUT_MS = 10_000;
const NOW = 0;

/** A host is `held` by the one server that may act for it, and is `elsewhere` to the others. */
export type HostReach = { state: 'held'; incarnation: string } | { state: 'elsewhere' | 'away' };

/** What one server knows of the hosts and of the other servers. */
export interface Vantage {
  reachOf: (host: string) => HostReach;
  isServerUp: (server: { id: string; incarnation: string }) => boolean;
  /** While its host is being drained, no turn begins. */
  holdsPromptsOf: (conversation: Conversation) => boolean;
}

/** Something that Decklog must do unasked, from a given time on. */
interface Duty {
  dueAt: number;
  perform: (moment: Moment) => Fact[];
}

/** In epoch milliseconds; infinite when the conversation waits for nothing. */
export function nextDutyAt(conversation: Conversation, vantage: Vantage): number {
  return Math.min(...dutiesOf(conversation, vantage).map(({ dueAt }) => dueAt));
}

/** One duty to a decision, so that each sees what the last one did. */
export function performDueDuty(conversation: Conversation, vantage: Vantage, moment: Moment): Fact[] {
  const now = Date.parse(moment.at);
  return (
    dutiesOf(conversation, vantage)
      .find(({ dueAt }) => dueAt <= now)
      ?.perform(moment) ?? []
  );
}

/** Whether a server that starts can leave the conversation unread: no duty could fall due in it, for any host. */
export function isDormant(conversation: Conversation): boolean {
  const connected = conversation.connections.some(({ state }) => state === 'connected');
  return conversation.binding.state === 'stopped' && !connected && expiries(conversation).length === 0;
}

function dutiesOf(conversation: Conversation, vantage: Vantage): Duty[] {
  return [...runDuties(conversation, vantage), ...expiries(conversation), ...orphans(conversation, vantage)];
}

function runDuties(conversation: Conversation, vantage: Vantage): Duty[] {
  const { state, scope } = conversation.binding;
  if (state === 'stopped') return [];
  const reach = vantage.reachOf(scope.host);
  if (reach.state === 'held') return holderDuties(conversation, reach.incarnation, vantage);
  return reach.state === 'away' ? absenceDuties(conversation) : [];
}

/** Nothing is dispatched, and nothing is stopped for idleness. */
function absenceDuties(conversation: Conversation): Duty[] {
  if (!conversation.run.hostAway) return [{ dueAt: NOW, perform: noteHostAway }];
  const stop = currentStop(conversation);
  if (!stop) return conversation.binding.state === 'reserved' ? [startTimeout(conversation)] : [];
  return stop.state === 'uncertain'
    ? []
    : [{ dueAt: NOW, perform: (moment) => strandStop(conversation, stop, moment) }];
}

function holderDuties(conversation: Conversation, incarnation: string, vantage: Vantage): Duty[] {
  const { run, binding } = conversation;
  const stop = currentStop(conversation);
  const begun = run.stopping?.begun;
  const hasRestarted = (begun?.incarnation ?? run.incarnation) !== incarnation;
  const mustBegin = stop && !begun && (stop.mode === 'force-stop' || !hasRestarted);

  if (run.hostAway && !hasRestarted) return [{ dueAt: NOW, perform: noteHostBack }];
  if (mustBegin) return [{ dueAt: NOW, perform: () => [{ type: 'stop-begun', stop: stop.id, incarnation }] }];
  if (hasRestarted) {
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
  return binding.state === 'reserved' ? [startTimeout(conversation)] : workDuties(conversation, vantage);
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

function workDuties(conversation: Conversation, { holdsPromptsOf }: Vantage): Duty[] {
  if (runningCompaction(conversation)) return [];
  const next = nextToDispatch(conversation);
  if (next && !holdsPromptsOf(conversation))
    return [{ dueAt: NOW, perform: (moment) => dispatch(conversation, next, moment) }];

  const { idleStopSeconds } = conversation.run;
  // A prompt whose edit was left open keeps no agent alive, and comes back with the stop.
  const busy = conversation.decisions.length > 0 || next || runningPrompt(conversation);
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

function orphans(conversation: Conversation, { isServerUp }: Vantage): Duty[] {
  return orphanedConnections(conversation, isServerUp).map((connection) => ({
    dueAt: NOW,
    perform: () => [{ type: 'connection-dropped', connection }],
  }));
}
