import { isBeingEdited } from '../../../contracts/being-edited.js';
import { digestOf } from '../../../contracts/digest.js';
import { DecklogError, MAX_MESSAGE_BYTES, type QueueItem, type Upload } from '../../../contracts/index.js';
import type { Conversation } from '../conversation.js';
import { requireOwnDraft, roomForDrafts } from '../drafts/drafts.js';
import type { ConversationEvent } from '../events.js';
import { digestOfText } from '../records/stored-text.js';
import { Refusal, type Admitted } from '../requests/admitted.js';
import { promptCarrying, requireOwnUpload } from '../uploads/uploads.js';
import type { Freezing } from './queue-events.js';
import { waitingPrompts } from './queue-states.js';
import { returnPrompt } from './return-queue.js';

export function queuePrompt(conversation: Conversation, request: Admitted<'prompt'>): ConversationEvent[] {
  return [{ type: 'prompt-queued', ...freezing(conversation, request, `${request.id}.item`) }];
}

export function editQueued(
  conversation: Conversation,
  request: Admitted<'edit-queued'>,
): ConversationEvent[] {
  const item = requireWaiting(conversation, request);
  return [{ type: 'prompt-edited', ...freezing(conversation, request, item.id) }];
}

export function cancelQueued(
  conversation: Conversation,
  request: Admitted<'cancel-queued'>,
): ConversationEvent[] {
  const item = requireWaiting(conversation, request);
  return [returnPrompt(item, 'cancelled', roomForDrafts(conversation, item.actor) > 0)];
}

/** A held prompt does not start, nor any behind it, until it is edited, released, cancelled or returned. */
export function holdPrompt(conversation: Conversation, id: string, isHeld: boolean): ConversationEvent[] {
  const item = waitingPrompts(conversation).find((waiting) => waiting.id === id);
  if (!item) throw new DecklogError('refused', 'That prompt is no longer waiting.');
  if (isBeingEdited(item) === isHeld) return [];
  return [{ type: isHeld ? 'prompt-held' : 'prompt-released', item: id }];
}

function requireWaiting(
  conversation: Conversation,
  { command }: Admitted<'edit-queued' | 'cancel-queued'>,
): QueueItem {
  const item = waitingPrompts(conversation).find(({ id }) => id === command.item);
  if (!item) throw new Refusal('not-queued');
  if (item.revision !== command.revision) throw new Refusal('stale-revision');
  return item;
}

function freezing(
  conversation: Conversation,
  { id, grant, command }: Admitted<'prompt' | 'edit-queued'>,
  item: string,
): Freezing {
  const { text, attachments } = requireOwnDraft(
    conversation,
    grant.actor,
    command.draft,
    command.draftRevision,
  );
  const uploads = attachments.map((upload) => requireSendable(conversation, grant.actor, upload, item));
  if (uploads.length === 0 && typeof text === 'string' && text.trim() === '')
    throw new Refusal('draft-empty');
  if (uploads.reduce((bytes, { size }) => bytes + size, 0) > MAX_MESSAGE_BYTES)
    throw new Refusal('message-too-large');
  const files = uploads.map(({ filename, mimeType, size, digest }) => ({ filename, mimeType, size, digest }));
  return {
    item,
    request: id,
    draft: command.draft,
    payloadDigest: digestOf({ text: digestOfText(text), uploads: files }),
  };
}

function requireSendable(conversation: Conversation, actor: string, id: string, item: string): Upload {
  const upload = requireOwnUpload(conversation, actor, id);
  if ((promptCarrying(conversation, id) ?? item) !== item) throw new Refusal('upload-in-use');
  if (upload.state !== 'staged') throw new Refusal('upload-incomplete');
  return upload;
}
