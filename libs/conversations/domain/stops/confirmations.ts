import { digestOf } from '../../../contracts/digest.js';
import type { ConfirmableOperation, Confirmation, Connection } from '../../../contracts/index.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConfirmationEvent, ConversationEvent } from '../state/events.js';
import { byId, hasPassed, targetOf, timeAfter } from '../state/queries.js';
import { Refusal, type Admitted } from '../state/request.js';

const CONFIRMATION_LIFETIME_MS = 60_000;
export const MAX_CONFIRMATIONS_PER_ACTOR = 50;

export function issueConfirmation(
  conversation: Conversation,
  { id, at, connection, command }: Admitted<'issue-confirmation'>,
): ConversationEvent[] {
  const operation = command.operationToConfirm;
  return [
    {
      type: 'confirmation-issued',
      confirmation: `${id}.confirmation`,
      connection: connection.id,
      operation,
      intentDigest: intentOf(conversation, connection, operation),
      expiresAt: timeAfter(at, CONFIRMATION_LIFETIME_MS),
    },
  ];
}

export function answerConfirmation(
  conversation: Conversation,
  request: Admitted<'answer-confirmation'>,
): ConversationEvent[] {
  const { confirmation, answer } = request.command;
  if (stillValid(conversation, confirmation, request)?.state !== 'pending')
    throw new Refusal('confirmation-not-pending');
  return [{ type: 'confirmation-answered', confirmation, answer }];
}

export function consumeConfirmation(
  conversation: Conversation,
  request: Admitted<ConfirmableOperation>,
): ConversationEvent {
  const confirmation = stillValid(conversation, request.command.confirmation, request);
  if (confirmation?.state !== 'confirmed' || confirmation.operation !== request.command.operation) {
    throw new Refusal('confirmation-required');
  }
  return { type: 'confirmation-consumed', confirmation: confirmation.id };
}

function stillValid(
  conversation: Conversation,
  id: string,
  { connection, at }: Pick<Admitted, 'connection' | 'at'>,
): Confirmation | undefined {
  return conversation.confirmations.find(
    (confirmation) =>
      confirmation.id === id &&
      !hasPassed(confirmation.expiresAt, at) &&
      confirmation.intentDigest === intentOf(conversation, connection, confirmation.operation),
  );
}

/** Everything that the person consented to. If any of it has changed since, the consent is void. */
function intentOf(
  conversation: Conversation,
  { actor, id, generation }: Connection,
  operation: ConfirmableOperation,
): string {
  return digestOf({
    actor,
    connection: id,
    connectionGeneration: generation,
    target: targetOf(conversation),
    operation,
    stop: conversation.binding.stop,
  });
}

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
