import { reprojectApprovals } from '../turns/approvals.js';
import { consumeConfirmation } from '../stops/confirmations.js';
import type { Conversation } from '../state/conversation.js';
import type { ConversationEvent } from '../state/events.js';
import { returnQueueAsDrafts } from '../prompts/queue.js';
import type { Admitted } from '../state/request.js';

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
