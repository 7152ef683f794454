import type { ConfirmableOperation } from '../../../contracts/index.js';
import { byId, targetOf, type Evolvers } from '../conversation.js';

export type ConfirmationEvent =
  | {
      type: 'confirmation-issued';
      confirmation: string;
      connection: string;
      operation: ConfirmableOperation;
      intentDigest: string;
      expiresAt: string;
    }
  | { type: 'confirmation-answered'; confirmation: string; answer: 'confirm' | 'cancel' }
  | { type: 'confirmation-consumed' | 'confirmation-expired'; confirmation: string };

export const confirmationEvolvers: Evolvers<ConfirmationEvent> = {
  'confirmation-issued'(conversation, event) {
    const connection = byId(conversation.connections, event.connection);
    conversation.confirmations.push({
      version: 2,
      kind: 'confirmation',
      id: event.confirmation,
      actor: connection.actor,
      connection: connection.id,
      connectionGeneration: connection.generation,
      target: targetOf(conversation),
      stop: conversation.binding.stop,
      operation: event.operation,
      intentDigest: event.intentDigest,
      expiresAt: event.expiresAt,
      state: 'pending',
    });
  },
  'confirmation-answered'(conversation, { confirmation, answer }) {
    byId(conversation.confirmations, confirmation).state = answer === 'confirm' ? 'confirmed' : 'cancelled';
  },
  'confirmation-consumed'(conversation, { confirmation }) {
    byId(conversation.confirmations, confirmation).state = 'consumed';
  },
  'confirmation-expired'(conversation, { confirmation }) {
    byId(conversation.confirmations, confirmation).state = 'expired';
  },
};
