import type { SeatOffer } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { ABSENT_OBSERVER_LIFETIME_MS } from '../access/connections.js';
import { endGrant, NEVER } from '../access/grants.js';
import type { Conversation } from '../state/conversation.js';
import type { ConversationEvent } from '../state/events.js';
import {
  hasBackgroundWork,
  isLanding,
  isUndoing,
  isWorktreeGoing,
  payerOf,
  runningTurn,
} from '../state/queries.js';
import { beginStop, forceStopUnasked } from '../stops/begin-stop.js';
import { leaveUnproved, strandStop } from '../stops/conclude-stop.js';
import { runningCompaction } from '../turns/compaction.js';
import { notice } from '../turns/messages.js';
import { followSeatsPolicy } from '../turns/policy.js';
import { dispatch, nextToDispatch } from '../turns/turns.js';
import { whyNotSpend, type CapReached } from './budget.js';
import { startAllowanceMs, startDeadline } from './runs.js';

const PROOF_TIMEOUT_MS = 10_000;
const MAX_DROPPED_AT_ONCE = 200;
const HOST_AWAY =
  "The agent's host is not connected. Until it is back, prompts wait and no tool call is approved.";

/** A host is `held` by the one server that may act for it, and is `elsewhere` to the others. */
export type HostReach = { state: 'held'; incarnation: string } | { state: 'elsewhere' | 'away' };

/** What one server knows of the hosts and of the other servers. */
export interface ClusterView {
  reachOf: (host: string) => HostReach;
  isServerUp: (server: { id: string; incarnation: string }) => boolean;
  /** What the host's settings say now of a conversation that runs there. */
  termsOf?: (conversation: Conversation) => { seat: SeatOffer | undefined; isShutOut: boolean };
  /** While its host is being drained, no turn begins. */
  holdsPromptsOf: (conversation: Conversation) => boolean;
  capReached: CapReached;
}

/** Something that Decklog must do unasked, from a given time on. */
interface DueCommand {
  dueAt: number;
  perform: (context: CommandContext) => ConversationEvent[];
}

/** In epoch milliseconds; infinite when the conversation waits for nothing. */
export function nextCommandAt(conversation: Conversation, cluster: ClusterView): number {
  return Math.min(...dueCommandsOf(conversation, cluster).map(({ dueAt }) => dueAt));
}

/** One command to a decision, so that each sees what the last one did. */
export function decideDueCommand(
  conversation: Conversation,
  cluster: ClusterView,
  context: CommandContext,
): ConversationEvent[] {
  const due = dueCommandsOf(conversation, cluster).find(({ dueAt }) => dueAt <= Date.parse(context.at));
  return due?.perform(context) ?? [];
}

/** Whether a server that starts can leave the conversation unread: no command could fall due in it, for any host. */
export function isDormant(conversation: Conversation): boolean {
  const connected = conversation.connections.some(({ state }) => state === 'connected');
  if (isLanding(conversation) || isWorktreeGoing(conversation) || conversation.pullRequest?.state === 'open')
    return false;
  if (isUndoing(conversation)) return false;
  return conversation.binding.state === 'stopped' && !connected && expiries(conversation).length === 0;
}

function dueCommandsOf(conversation: Conversation, cluster: ClusterView): DueCommand[] {
  return [
    ...runCommands(conversation, cluster),
    ...expiries(conversation),
    ...orphans(conversation, cluster),
  ];
}

function now(perform: DueCommand['perform']): DueCommand[] {
  return [{ dueAt: 0, perform }];
}

function runCommands(conversation: Conversation, cluster: ClusterView): DueCommand[] {
  const { state, scope } = conversation.binding;
  if (state === 'stopped') return [];
  const reach = cluster.reachOf(scope.host);
  if (reach.state === 'held') return holderCommands(conversation, reach.incarnation, cluster);
  return reach.state === 'away' ? absenceCommands(conversation) : [];
}

/** Nothing is dispatched, and nothing is stopped for idleness. */
function absenceCommands(conversation: Conversation): DueCommand[] {
  const { run, binding } = conversation;
  const stop = run.stopping;
  if (!run.hostAway) return now((context) => [{ type: 'host-disconnected' }, ...notice(HOST_AWAY, context)]);
  if (!stop) return binding.state === 'reserved' ? [startTimeout(conversation)] : [];
  return binding.state === 'uncertain' ? [] : now((context) => strandStop(conversation, stop, context));
}

function holderCommands(conversation: Conversation, incarnation: string, cluster: ClusterView): DueCommand[] {
  const { run, binding } = conversation;
  const stop = run.stopping;
  const begun = stop?.begun;
  const hasRestarted = (begun?.incarnation ?? run.incarnation) !== incarnation;
  // What the agent did while its host was away is in the log by now.
  if (run.hostAway && !hasRestarted)
    return now((context) => [...notice("The agent's host is back.", context), { type: 'host-reconnected' }]);
  if (stop && !begun && (stop.mode === 'force-stop' || !hasRestarted))
    return now(() => [{ type: 'stop-begun', stop: stop.id, incarnation }]);
  if (hasRestarted)
    return now((context) =>
      beginStop(conversation, { mode: 'force-stop', cause: 'host-restarted' }, context),
    );
  if (stop && begun) {
    const dueAt = Date.parse(begun.at) + PROOF_TIMEOUT_MS;
    return binding.state === 'uncertain'
      ? []
      : [{ dueAt, perform: (context) => leaveUnproved(conversation, stop, null, context) }];
  }
  if (binding.state === 'reserved') return [startTimeout(conversation)];
  const { seat, isShutOut } = cluster.termsOf?.(conversation) ?? {};
  if (isShutOut) return now((context) => forceStopUnasked(conversation, 'no-longer-admitted', context));
  if (seat && seat.policyRevision !== run.policy.rules)
    return now((context) => followSeatsPolicy(conversation, seat, context));
  return workCommands(conversation, cluster);
}

function startTimeout(conversation: Conversation): DueCommand {
  return {
    dueAt: Date.parse(startDeadline(conversation)),
    perform: (context) => [
      ...notice(
        `The harness was not ready within ${startAllowanceMs(conversation) / 1000} seconds. Run "decklog doctor" on its host.`,
        context,
      ),
      ...forceStopUnasked(conversation, 'start-timed-out', context),
    ],
  };
}

function workCommands(conversation: Conversation, { holdsPromptsOf, capReached }: ClusterView): DueCommand[] {
  if (runningCompaction(conversation) || isLanding(conversation) || isUndoing(conversation)) return [];
  const next = nextToDispatch(conversation);
  if (next && !holdsPromptsOf(conversation))
    return now((context) =>
      dispatch(
        conversation,
        next,
        whyNotSpend(conversation, payerOf(conversation, next.actor), capReached),
        context,
      ),
    );

  const { idleStopSeconds } = conversation.run;
  // A prompt whose edit was left open keeps no agent alive, and comes back with the stop.
  const isAsking = conversation.questions.length + conversation.dialogs.length > 0;
  const busy = isAsking || next || runningTurn(conversation) || hasBackgroundWork(conversation);
  if (busy || idleStopSeconds === null) return [];
  const dueAt = Date.parse(conversation.lastActivityAt) + idleStopSeconds * 1000;
  return [{ dueAt, perform: (context) => forceStopUnasked(conversation, 'idle', context) }];
}

function expiries(conversation: Conversation): DueCommand[] {
  const { grants, confirmations, absences, binding } = conversation;
  return [
    ...grants
      .filter(({ expiresAt }) => expiresAt !== NEVER)
      .map((grant): DueCommand => ({
        dueAt: Date.parse(grant.expiresAt),
        perform: (context) => endGrant(conversation, grant, 'grant-expired', context),
      })),
    ...confirmations.map(({ id, expiresAt }): DueCommand => ({
      dueAt: Date.parse(expiresAt),
      perform: () => [{ type: 'confirmation-expired', confirmation: id }],
    })),
    // The oldest is the first to expire, and one of the first two is not the controller's.
    ...absences
      .slice(0, 2)
      .filter(({ connection }) => connection !== binding.controllerConnection)
      .map(({ connection, since }): DueCommand => ({
        dueAt: Date.parse(since) + ABSENT_OBSERVER_LIFETIME_MS,
        perform: () => [{ type: 'connection-expired', connection }],
      })),
  ];
}

/** The connections that were on the sockets of a server that has gone. A crowd has few servers, and each is asked after once. */
function orphans({ connections }: Conversation, cluster: ClusterView): DueCommand[] {
  const up: string[] = [];
  const dropped = connections.filter(({ state, authenticatedChannelRef: ref }) => {
    if (state !== 'connected' || up.some((server) => ref.startsWith(server))) return false;
    if (!isOnLiveServer(ref, cluster)) return true;
    up.push(ref.slice(0, ref.lastIndexOf(':') + 1));
    return false;
  });
  if (dropped.length === 0) return [];
  return now(() =>
    dropped.slice(0, MAX_DROPPED_AT_ONCE).map(({ id }) => ({ type: 'connection-dropped', connection: id })),
  );
}

function isOnLiveServer(channelRef: string, { isServerUp }: ClusterView): boolean {
  const [id = '', incarnation = ''] = channelRef.split(':');
  return isServerUp({ id, incarnation });
}

/** It makes nothing due any sooner, so a crowd need not be looked through for each who joins it. */
export function isPlainArrival(event: ConversationEvent, cluster: ClusterView): boolean {
  return 'channel' in event && isOnLiveServer(event.channel.ref, cluster);
}
