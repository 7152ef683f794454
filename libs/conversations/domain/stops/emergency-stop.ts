import { DecklogError } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation } from '../conversation.js';
import type { ConversationEvent } from '../events.js';
import { requireObserver } from '../grants/grants.js';
import { notice } from '../messages/messages.js';
import { beginStop, isBeingForceStopped } from './begin-stop.js';

/** Taking control and confirming are writes too. So an emergency stop needs only the right to do them. */
export function requireRightToStop(
  state: Conversation | null,
  actor: string,
  takeOver: boolean,
  at: string,
): Conversation {
  const { conversation, grant } = requireObserver(state, actor, at);
  const { controllerConnection, admission } = conversation.binding;
  const controller = conversation.connections.find(({ id }) => id === controllerConnection)?.actor;
  const toControl = admission === 'open' ? 'take-control' : 'recover-control';
  const needed = ['force-stop', 'confirm', ...(controller === actor ? [] : ([toControl] as const))] as const;
  const missing = needed.find((capability) => !grant.capabilities.includes(capability));
  if (missing) throw new DecklogError('forbidden', `This needs the ${missing} capability.`);
  if (takeOver || (controller ?? actor) === actor) return conversation;
  const remedy = 'Take over to stop it all the same.';
  throw new DecklogError('forbidden', `${controller ?? ''} has control of this conversation.`, remedy);
}

/** It may be stored long after it was asked for, when that run has ended in some other way. */
export function recordEmergencyStop(
  conversation: Conversation,
  asked: { execution: string; actor: string; at: string },
  context: CommandContext,
): ConversationEvent[] {
  const { execution, state } = conversation.binding;
  if (execution !== asked.execution || state === 'stopped' || isBeingForceStopped(conversation)) return [];
  return [
    ...notice(`${asked.actor} made an emergency stop at ${asked.at}.`, context),
    ...beginStop(conversation, { mode: 'force-stop', cause: 'requested' }, context),
  ];
}
