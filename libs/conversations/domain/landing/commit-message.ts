import { DecklogError } from '../../../contracts/index.js';
import { requireLines } from '../../../contracts/tasks/index.js';
import type { Conversation } from '../state/conversation.js';

const OWN_TRAILER = /^\s*decklog-\S*\s*:/im;
const ENDS_IN_TRAILERS = /\n(\n[\w-]+: .*)+$/;

/** The hash is that of the conversation's last event before the landing, and so stands for all up to there. */
export function trailerOf(conversation: string, hash: string): string {
  return `Decklog-Conversation: ${conversation} ${hash}`;
}

export function commitMessage(conversation: Conversation, given: string | undefined, hash: string): string {
  const text = (given ?? usualMessage(conversation)).toWellFormed().replaceAll('\r\n', '\n').trim();
  requireLines('The message', text, Infinity);
  if (text === '') throw new DecklogError('invalid_input', 'The message is blank.');
  if (OWN_TRAILER.test(text))
    throw new DecklogError('invalid_input', 'The message must have no "Decklog-" trailer of its own.');
  return `${text}${ENDS_IN_TRAILERS.test(text) ? '\n' : '\n\n'}${trailerOf(conversation.id, hash)}\n`;
}

/** The title, if somebody chose it for this work. */
function usualMessage({ title, firstPrompt, landed, binding: { scope } }: Conversation): string {
  const isApt = !landed && title !== `${scope.seat} in ${scope.workspace}`;
  return (
    (isApt ? title : (firstPrompt ?? title)).replace(/\p{Cc}/gu, ' ').trim() || 'Land the work of an agent'
  );
}
