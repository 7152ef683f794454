import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation } from '../conversation.js';
import type { ConversationEvent } from '../events.js';
import { isReadOnlyImport } from '../imports/import-events.js';
import { notice } from './messages.js';

const NOTICE =
  'The log was put back from an older copy. Whatever happened here after that copy was made is missing, though the agent may remember it and its changes to files remain.';

/** The sequences of the lost events will be used again, so a new epoch makes every client start afresh. */
export function noteLostHistory(conversation: Conversation, context: CommandContext): ConversationEvent[] {
  return [
    { type: 'history-lost', streamEpoch: `${context.id}.epoch` },
    ...(isReadOnlyImport(conversation) ? [] : notice(NOTICE, context)),
  ];
}
