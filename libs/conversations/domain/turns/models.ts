import { ModelChoice, modelInForce, requirePermitted, type ModelOffer } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConversationEvent, ModelEvent } from '../state/events.js';
import { notice } from './messages.js';

/** For a conversation that starts. It is not checked again, since the host keeps to what the seat permits. */
export function chooseModel({ model, thinking }: ModelChoice = {}): ConversationEvent[] {
  if (!model && !thinking) return [];
  return [{ type: 'model-chosen', ...(model && { model }), ...(thinking && { thinking }) }];
}

/** It holds from the next prompt, and so can be made while the agent works or is stopped. */
export function switchModel(
  conversation: Conversation,
  { actor, seat, wanted }: { actor: string; seat: ModelOffer; wanted: ModelChoice },
  context: CommandContext,
): ConversationEvent[] {
  const choice = requirePermitted(seat, wanted);
  const before = modelInForce(seat, conversation.choice);
  const { model = before.model, thinking = before.thinking } = choice;
  const changes = [
    model !== before.model && `the model from ${before.model} to ${model}`,
    thinking !== before.thinking && `the thinking level to ${thinking}`,
  ].filter(Boolean);
  if (changes.length === 0) return [];
  return [...chooseModel(choice), ...notice(`${actor} switched ${changes.join(', and ')}.`, context)];
}

export const modelEvolvers: Evolvers<ModelEvent> = {
  'model-chosen'(conversation, { model, thinking }) {
    conversation.choice = { ...conversation.choice, ...(model && { model }), ...(thinking && { thinking }) };
  },
  'context-measured'(conversation, { tokens, window }) {
    conversation.context = { tokens, window };
  },
};
