import { DecklogError, type Connection } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ControlEvent, ConversationEvent } from '../state/events.js';
import { byId } from '../state/queries.js';
import type { Channel } from '../state/shapes.js';
import { requireObserver } from './grants.js';

export const MAX_CONNECTIONS = 2000;
const MAX_CONNECTIONS_PER_ACTOR = 1200;
export const ABSENT_OBSERVER_LIFETIME_MS = 15 * 60 * 1000;

export const MAX_SMALL_GROUP = 50;

/** To tell each of so many about every other would cost the square of their number. */
export function isCrowd({ connections }: Conversation): boolean {
  return connections.length > MAX_SMALL_GROUP;
}

const indexes = new WeakMap<Connection[], Map<string, Connection>>();

/** Every observer asks this at each change, so one index serves them all. */
export function findConnection({ connections }: Conversation, id: string): Connection | undefined {
  let index = indexes.get(connections);
  if (!index) {
    indexes.set(connections, (index = new Map<string, Connection>()));
    for (const connection of connections) index.set(connection.id, connection);
  }
  return index.get(id);
}

interface Arrival {
  actor: string;
  channel: Channel;
  /** One of the actor's own connections, to take from whichever socket had it. */
  resumes: string | undefined;
}

export function connect(
  state: Conversation | null,
  { actor, channel, resumes }: Arrival,
  context: CommandContext,
): ConversationEvent[] {
  const { conversation, grant } = requireObserver(state, actor, context.at);
  if (resumes === undefined) {
    return [
      { type: 'connection-opened', connection: `${context.id}.connection`, grant: grant.id, channel },
      ...makeRoom(conversation, actor),
    ];
  }
  if (
    !conversation.connections.some((connection) => connection.id === resumes && connection.grant === grant.id)
  ) {
    throw new DecklogError(
      'not_found',
      'You have no such connection. It may have expired.',
      'Attach again without one.',
    );
  }
  return [{ type: 'connection-resumed', connection: resumes, channel }];
}

/** At a limit, the observer that has been away longest gives way, so that only open sockets can fill a conversation. */
function makeRoom({ connections, absences, binding }: Conversation, actor: string): ConversationEvent[] {
  if (connections.length < MAX_CONNECTIONS_PER_ACTOR) return [];
  const own = connections.filter((connection) => connection.actor === actor);
  const hasFullShare = own.length >= MAX_CONNECTIONS_PER_ACTOR;
  if (!hasFullShare && connections.length < MAX_CONNECTIONS) return [];

  const rivals = new Set((hasFullShare ? own : connections).map(({ id }) => id));
  const absent = absences.find(
    ({ connection }) => rivals.has(connection) && connection !== binding.controllerConnection,
  );
  if (absent) return [{ type: 'connection-expired', connection: absent.connection }];
  throw new DecklogError(
    'busy',
    hasFullShare
      ? `You can have ${MAX_CONNECTIONS_PER_ACTOR} connections to one conversation.`
      : `A conversation can have ${MAX_CONNECTIONS} connections.`,
    'Close one, or try later.',
  );
}

/** Control and admitted work stay as they are. A socket that was superseded has nothing left to drop. */
export function disconnect(conversation: Conversation, id: string, channelRef: string): ConversationEvent[] {
  const connection = conversation.connections.find((candidate) => candidate.id === id);
  const held = connection?.state === 'connected' && connection.authenticatedChannelRef === channelRef;
  return held ? [{ type: 'connection-dropped', connection: id }] : [];
}

/** Names the server's process, so that any server can tell which connections were on a dead one's sockets. */
export function channelRef(server: string, incarnation: string, socket: number): string {
  return `${server}:${incarnation}:${socket}`;
}

/** Somebody came or went, and nothing else changed. */
export function isMove({ type }: { type: string }): boolean {
  return type in moveEvolvers;
}

function revise(
  conversation: Conversation,
  id: string,
  changes: (one: Connection) => Partial<Connection>,
): void {
  const { connections } = conversation;
  const connection = byId(connections, id);
  conversation.connections = connections.with(connections.indexOf(connection), {
    ...connection,
    ...changes(connection),
  });
}

/** These are given a shallow copy and replace its lists, since a draft of a crowd's would be slow to make and to read. */
const moveEvolvers: Evolvers<Exclude<ControlEvent, { type: 'control-transferred' }>> = {
  'connection-opened'(conversation, event, at) {
    const grant = byId(conversation.grants, event.grant);
    conversation.connections = conversation.connections.concat({
      version: 2,
      kind: 'connection',
      id: event.connection,
      actor: grant.actor,
      grant: grant.id,
      grantRevision: grant.revision,
      conversation: conversation.id,
      mode: 'observer',
      transport: event.channel.transport,
      state: 'connected',
      authenticatedChannelRef: event.channel.ref,
      createdAt: at,
      generation: 1,
    });
  },

  'connection-resumed'(conversation, { connection, channel }) {
    revise(conversation, connection, ({ generation }) => ({
      state: 'connected',
      generation: generation + 1,
      transport: channel.transport,
      authenticatedChannelRef: channel.ref,
    }));
    conversation.absences = conversation.absences.filter((absence) => absence.connection !== connection);
  },

  'connection-dropped'(conversation, { connection }, at) {
    revise(conversation, connection, () => ({ state: 'disconnected' }));
    conversation.absences = conversation.absences.concat({ connection, since: at });
  },

  'connection-expired'(conversation, { connection }) {
    revise(conversation, connection, () => ({ state: 'revoked' }));
  },
};

export const controlEvolvers: Evolvers<ControlEvent> = {
  ...moveEvolvers,

  'control-transferred'(conversation, { to, generation }, at) {
    conversation.binding.controllerConnection = to;
    conversation.binding.controllerGeneration = generation;
    for (const connection of conversation.connections)
      connection.mode = connection.id === to ? 'controller' : 'observer';
    conversation.lastActivityAt = at;
  },
};
