import { BEING_EDITED, isBeingEdited } from '../../../contracts/being-edited.js';
import { digestOf } from '../../../contracts/digest.js';
import {
  DecklogError,
  MAX_MESSAGE_BYTES,
  titleFrom,
  type QueueItem,
  type Upload,
} from '../../../contracts/index.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConversationEvent, QueueEvent } from '../state/events.js';
import { byId, forgetEndedCalls, neverRan, payerOf, targetOf, waitingPrompts } from '../state/queries.js';
import { admittedRequest, Refusal, type Admitted } from '../state/request.js';
import type { Freezing } from '../state/shapes.js';
import { digestOfText } from '../state/stored-text.js';
import { addDraft, requireOwnDraft, reviseDraft, roomForDrafts } from './drafts.js';
import { promptCarrying, requireOwnUpload, reviseUpload } from './uploads.js';

const MAX_SUBJECT_LENGTH = 72;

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
  { id, grant, command, lookups }: Admitted<'prompt' | 'edit-queued'>,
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
    ...(lookups.asCommand && { asCommand: true }),
  };
}

function requireSendable(conversation: Conversation, actor: string, id: string, item: string): Upload {
  const upload = requireOwnUpload(conversation, actor, id);
  if ((promptCarrying(conversation, id) ?? item) !== item) throw new Refusal('upload-in-use');
  if (upload.state !== 'staged') throw new Refusal('upload-incomplete');
  return upload;
}

type Returned = Extract<ConversationEvent, { type: 'prompt-returned' | 'prompt-abandoned' }>;

/** Every waiting prompt is the controller's, since the queue is returned whenever control moves. */
export function returnQueueAsDrafts(conversation: Conversation, reason: string): Returned[] {
  return waitingPrompts(conversation).map((item, place) =>
    returnPrompt(item, reason, place < roomForDrafts(conversation, item.actor)),
  );
}

function returnPrompt({ id }: QueueItem, reason: string, hasRoom: boolean): Returned {
  if (hasRoom) return { type: 'prompt-returned', item: id, reason };
  return { type: 'prompt-abandoned', item: id, state: 'recovery-failed', reason: 'too-many-drafts' };
}

/** A prompt's whole life. The rules for its turn are in turns/turns.ts. */
export const queueEvolvers: Evolvers<QueueEvent> = {
  'prompt-queued'(conversation, event, at) {
    const { actor, grantRevision } = admittedRequest(conversation);
    // A prompt that never ran has now been sent again.
    conversation.queue = conversation.queue.filter(
      (item) => !(neverRan(item.state) && item.actor === actor && item.payloadDigest === event.payloadDigest),
    );
    conversation.queue.push({
      version: 2,
      kind: 'queueItem',
      id: event.item,
      request: event.request,
      actor,
      target: targetOf(conversation),
      revision: 0,
      ...freeze(conversation, event, at),
      state: 'queued',
      nativeRequest: null,
      recoveredDraft: null,
      createdAt: at,
      policyRevision: conversation.binding.policyRevision,
      grantRevision,
      failureReason: null,
    });
    moveItem(conversation, event.item, {}, at);
  },

  'prompt-edited'(conversation, event, at) {
    moveItem(conversation, event.item, { failureReason: null, ...freeze(conversation, event, at) }, at);
  },

  'prompt-held': (conversation, { item }, at) =>
    moveItem(conversation, item, { failureReason: BEING_EDITED }, at),

  'prompt-released': (conversation, { item }, at) =>
    moveItem(conversation, item, { failureReason: null }, at),

  'prompt-returned'(conversation, { item, reason }, at) {
    // Clients send returned prompts again all at once, and one that was cancelled is not wanted.
    const draft = keepAsDraft(conversation, item, reason === 'cancelled' ? null : item, at);
    const returned = { recoveredDraft: draft, failureReason: reason };
    moveItem(conversation, item, { state: 'recovered-as-draft', ...returned }, at);
  },

  'prompt-abandoned'(conversation, { item, state, reason }, at) {
    // Its uploads are their owner's again, so that the prompt can be sent once more as it was.
    if (byId(conversation.queue, item).state === 'dispatched')
      moveUploads(conversation, item, { state: 'staged', transferAck: null });
    moveItem(conversation, item, { state, failureReason: reason }, at);
  },

  'prompt-dispatched'(conversation, { item, nativeRequest }, at) {
    forgetEndedCalls(conversation);
    const { text } = byId(conversation.payloads, byId(conversation.queue, item).frozenPayload);
    if (conversation.worktreeBranch !== null && typeof text === 'string')
      conversation.firstPrompt ??= titleFrom(text.trim().split('\n', 1)[0] ?? '', MAX_SUBJECT_LENGTH);
    conversation.payer = payerOf(conversation, byId(conversation.queue, item).actor);
    moveUploads(conversation, item, { state: 'transferring' });
    moveItem(conversation, item, { state: 'dispatched', nativeRequest }, at);
  },

  'attachments-delivered'(conversation, { item }) {
    moveUploads(conversation, item, { state: 'delivered', transferAck: `${item}.delivery` });
  },

  'prompt-acknowledged'(conversation, { item }, at) {
    moveUploads(conversation, item, { state: 'sent' });
    moveItem(conversation, item, { state: 'acknowledged' }, at);
  },

  'turn-started': (conversation, { item }, at) => moveItem(conversation, item, { state: 'working' }, at),

  'turn-settled'(conversation, { item, failure }, at) {
    conversation.nativeHistory = 'settled';
    delete conversation.agentNotes;
    delete conversation.undo;
    const settled = conversation.queue.findIndex(({ id }) => id === item);
    for (const { id, actor, state } of conversation.queue.slice(0, settled)) {
      if (!neverRan(state) || roomForDrafts(conversation, actor) <= 0) continue;
      keepAsDraft(conversation, id, null, at);
      conversation.queue = conversation.queue.filter((other) => other.id !== id);
    }
    endTurn(conversation, item, failure, at);
  },

  'turn-cut-off': (conversation, { item, reason }, at) => endTurn(conversation, item, reason, at),
};

export function returnedDraftId(item: string): string {
  return `${item}.draft`;
}

function keepAsDraft(
  conversation: Conversation,
  item: string,
  recoveredFrom: string | null,
  at: string,
): string {
  const { actor, text, uploads } = byId(conversation.payloads, byId(conversation.queue, item).frozenPayload);
  const attachments = uploads
    .map(({ id }) => id)
    .filter((id) => conversation.uploads.some((upload) => upload.id === id && upload.state === 'staged'));
  const id = returnedDraftId(item);
  addDraft(conversation, { id, actor, text, attachments, recoveredFrom, createdAt: at });
  return id;
}

function freeze(
  conversation: Conversation,
  { item, request, draft, payloadDigest, asCommand }: Freezing,
  at: string,
): Pick<QueueItem, 'draft' | 'frozenPayload' | 'payloadDigest'> {
  const { actor, branch, revision, text, attachments } = byId(conversation.drafts, draft);
  const frozenPayload = `${request}.payload`;
  conversation.payloads.push({
    version: 2,
    kind: 'frozenPayload',
    id: frozenPayload,
    actor,
    conversation: conversation.id,
    branch,
    draft,
    draftRevision: revision,
    text,
    uploads: attachments.map((id) => ({ ...byId(conversation.uploads, id) })),
    digest: payloadDigest,
    createdAt: at,
  });

  reviseDraft(conversation, draft, { state: 'submitted' });
  const others = conversation.commands?.filter(
    (other) => other !== item && conversation.queue.some(({ id }) => id === other),
  );
  if (asCommand ?? others) conversation.commands = [...(others ?? []), ...(asCommand ? [item] : [])];
  return { draft, frozenPayload, payloadDigest };
}

function moveItem(conversation: Conversation, id: string, changes: Partial<QueueItem>, at: string): void {
  const item = byId(conversation.queue, id);
  Object.assign(item, changes, { revision: item.revision + 1 });
  conversation.lastActivityAt = at;
}

function moveUploads(conversation: Conversation, item: string, changes: Partial<Upload>): void {
  const { uploads } = byId(conversation.payloads, byId(conversation.queue, item).frozenPayload);
  for (const { id } of uploads) reviseUpload(conversation, id, changes);
}

function endTurn(conversation: Conversation, item: string, failure: string | null, at: string): void {
  conversation.answers = [];
  const state = failure === null ? 'finished' : 'failed';
  moveItem(conversation, item, { state, failureReason: failure }, at);
}
