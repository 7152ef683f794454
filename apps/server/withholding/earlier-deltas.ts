import { textOf, type ChatEvent } from '../../../libs/contracts/index.js';
import type { ConversationReadModel } from '../../../libs/conversations/index.js';

/** What a block had streamed before one of its deltas, newest first, wherever a reader began. */
export function* earlierDeltas(
  { events }: ConversationReadModel,
  { target, sequence, message, type, content }: ChatEvent,
): Generator<string> {
  for (const earlier of events.before(target.conversation, sequence)) {
    const [block] = earlier.content;
    if (earlier.message !== message) continue;
    if (earlier.type === 'message-start' || earlier.type === 'tool-start') return;
    if (earlier.type !== type || !block || block.block !== content[0]?.block) continue;
    yield textOf(block);
    if (earlier.updateMode === 'replace') return;
  }
}
