import { DecklogError, type Capability } from '../../../contracts/index.js';
import { returnQueueAsDrafts } from '../prompts/queue.js';
import type { Conversation } from '../state/conversation.js';
import type { ConversationEvent } from '../state/events.js';
import { controllerOf } from '../state/queries.js';
import type { Admitted } from '../state/request.js';
import { consumeConfirmation } from '../stops/confirmations.js';
import { reprojectApprovals } from '../turns/approvals.js';
import { requireObserver } from './grants.js';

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

/** Taking control and confirming are writes too. So an emergency stop needs only the right to do them. */
export function requireRightToStop(
  state: Conversation | null,
  actor: string,
  takeOver: boolean,
  at: string,
): Conversation {
  const { conversation, grant } = requireObserver(state, actor, at);
  const controller = controllerOf(conversation)?.actor;
  const toControl = conversation.binding.admission === 'open' ? 'take-control' : 'recover-control';
  const needed = ['force-stop', 'confirm', ...(controller === actor ? [] : ([toControl] as const))] as const;
  const missing = needed.find((capability) => !grant.capabilities.includes(capability));
  if (missing) throw new DecklogError('forbidden', `This needs the ${missing} capability.`);
  if (takeOver || (controller ?? actor) === actor) return conversation;
  const remedy = 'Take over to stop it all the same.';
  throw new DecklogError('forbidden', `${controller ?? ''} has control of this conversation.`, remedy);
}

/** For a controller's acts that the contract has no operation for, and that so come without a connection. */
export function requireController(
  state: Conversation | null,
  actor: string,
  capability: Capability,
  at: string,
): Conversation {
  const { conversation, grant } = requireObserver(state, actor, at);
  if (controllerOf(conversation)?.grant === grant.id && grant.capabilities.includes(capability))
    return conversation;
  throw new DecklogError(
    'forbidden',
    `This needs control of the conversation and the ${capability} capability.`,
    conversation.binding.admission === 'open' ? 'Take control first.' : 'Acquire recovery control first.',
  );
}
