import type { QueueItem } from '../../../contracts/index.js';
import type { Conversation } from '../conversation.js';
import { roomForDrafts } from '../drafts/drafts.js';
import type { ConversationEvent } from '../events.js';
import { waitingPrompts } from './queue-states.js';

export type Returned = Extract<ConversationEvent, { type: 'prompt-returned' | 'prompt-abandoned' }>;

/** Every waiting prompt is the controller's, since the queue is returned whenever control moves. */
export function returnQueueAsDrafts(conversation: Conversation, reason: string): Returned[] {
  return waitingPrompts(conversation).map((item, place) =>
    returnPrompt(item, reason, place < roomForDrafts(conversation, item.actor)),
  );
}

export function returnPrompt({ id }: QueueItem, reason: string, hasRoom: boolean): Returned {
  if (hasRoom) return { type: 'prompt-returned', item: id, reason };
  return { type: 'prompt-abandoned', item: id, state: 'recovery-failed', reason: 'too-many-drafts' };
}
