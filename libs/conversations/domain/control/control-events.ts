import type { Connection } from '../../../contracts/index.js';
import { byId, type Evolvers } from '../conversation.js';
import { announce } from '../messages/transcript.js';
import { moveReceipt } from '../requests/request-events.js';

export interface Channel {
  /** Names the server process and the socket. */
  ref: string;
  transport: Connection['transport'];
}

export type ControlEvent =
  | { type: 'connection-opened'; connection: string; grant: string; channel: Channel }
  | { type: 'connection-resumed'; connection: string; channel: Channel }
  | { type: 'connection-dropped' | 'connection-expired'; connection: string }
  | { type: 'control-transferred'; to: string | null; generation: number; request: string | null };

export const controlEvolvers: Evolvers<ControlEvent> = {
  'connection-opened'(conversation, event, at) {
    const grant = byId(conversation.grants, event.grant);
    conversation.connections.push({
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

  'connection-resumed'(conversation, event) {
    const connection = byId(conversation.connections, event.connection);
    connection.state = 'connected';
    connection.generation += 1;
    connection.transport = event.channel.transport;
    connection.authenticatedChannelRef = event.channel.ref;
    conversation.absences = conversation.absences.filter((absence) => absence.connection !== connection.id);
  },

  'connection-dropped'(conversation, { connection }, at) {
    byId(conversation.connections, connection).state = 'disconnected';
    conversation.absences.push({ connection, since: at });
  },

  'connection-expired'(conversation, { connection }) {
    byId(conversation.connections, connection).state = 'revoked';
  },

  'control-transferred'(conversation, { to, generation, request }, at) {
    conversation.binding.controllerConnection = to;
    conversation.binding.controllerGeneration = generation;
    for (const connection of conversation.connections)
      connection.mode = connection.id === to ? 'controller' : 'observer';
    const event = announce(conversation, 'control-transferred', at, { request });
    moveReceipt(conversation, request, 'finished', { event });
  },
};
