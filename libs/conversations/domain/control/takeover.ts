import { reprojectApprovals } from '../approvals/approvals.js';
import { consumeConfirmation } from '../confirmations/confirmations.js';
import type { Conversation } from '../conversation.js';
import type { ConversationEvent } from '../events.js';
import { returnQueueAsDrafts } from '../queue/return-queue.js';
import type { Admitted } from '../requests/admitted.js';

export function takeOver(
  conversation: Conversation,
  request: Pick<Admitted, 'id' | 'connection'>,
): ConversationEvent[] {
  const generation = conversation.binding.controllerGeneration + 1;
  return [
    ...returnQueueAsDrafts(conversation, 'control-transferred'),
    { type: 'control-transferred', to: request.connection.id, generation, request: request.id },
    ...reprojectApprovals(conversation),
  ];
}

export function acquireRecoveryControl(
  conversation: Conversation,
  request: Admitted<'acquire-recovery-control'>,
): ConversationEvent[] {
  return [consumeConfirmation(conversation, request), ...takeOver(conversation, request)];
}
