import { BEING_EDITED } from '../../../contracts/being-edited.js';
import type { QueueItem, Upload } from '../../../contracts/index.js';
import { byId, targetOf, type Conversation, type Evolvers } from '../conversation.js';
import { addDraft, reviseDraft } from '../drafts/draft-events.js';
import { roomForDrafts } from '../drafts/drafts.js';
import { announce } from '../messages/transcript.js';
import { moveReceipt } from '../requests/request-events.js';
import { reviseUpload } from '../uploads/upload-events.js';
import { neverRan, type UnrunState } from './queue-states.js';

/** Turns a draft into a payload. The text and uploads are the draft's, and are not stored again. */
export interface Freezing {
  item: string;
  request: string;
  draft: string;
  payloadDigest: string;
}

export type QueueEvent =
  | ({ type: 'prompt-queued' | 'prompt-edited' } & Freezing)
  | { type: 'prompt-held' | 'prompt-released'; item: string }
  | { type: 'prompt-returned'; item: string; reason: string }
  | { type: 'prompt-abandoned'; item: string; state: UnrunState; reason: string }
  | { type: 'prompt-dispatched'; item: string; nativeRequest: string }
  | { type: 'attachments-delivered' | 'prompt-acknowledged' | 'turn-started'; item: string }
  | { type: 'turn-settled'; item: string; failure: string | null }
  | { type: 'turn-cut-off'; item: string; reason: string };

export const queueEvolvers: Evolvers<QueueEvent> = {
  'prompt-queued'(conversation, event, at) {
    const { actor, grantRevision } = byId(conversation.requests, event.request);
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
    moveItem(conversation, event.item, { state: 'queued' }, at);
  },

  'prompt-edited'(conversation, event, at) {
    moveItem(
      conversation,
      event.item,
      { state: 'queued', failureReason: null, ...freeze(conversation, event, at) },
      at,
    );
  },

  'prompt-held': (conversation, { item }, at) =>
    moveItem(conversation, item, { state: 'queued', failureReason: BEING_EDITED }, at),

  'prompt-released': (conversation, { item }, at) =>
    moveItem(conversation, item, { state: 'queued', failureReason: null }, at),

  'prompt-returned'(conversation, { item, reason }, at) {
    // Clients send returned prompts again all at once, and one that was cancelled is not wanted.
    const draft = keepAsDraft(conversation, item, reason === 'cancelled' ? null : item, at);
    moveItem(
      conversation,
      item,
      { state: 'recovered-as-draft', recoveredDraft: draft, failureReason: reason },
      at,
    );
  },

  'prompt-abandoned'(conversation, { item, state, reason }, at) {
    // Its uploads are their owner's again, so that the prompt can be sent once more as it was.
    if (byId(conversation.queue, item).state === 'dispatched')
      moveUploads(conversation, item, { state: 'staged', transferAck: null });
    moveItem(conversation, item, { state, failureReason: reason }, at);
  },

  'prompt-dispatched'(conversation, { item, nativeRequest }, at) {
    conversation.calls = [];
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
  { request, draft, payloadDigest }: Freezing,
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
  byId(conversation.requests, request).frozenPayload = frozenPayload;
  reviseDraft(conversation, draft, { state: 'submitted' });
  return { draft, frozenPayload, payloadDigest };
}

function moveItem(
  conversation: Conversation,
  id: string,
  changes: Partial<QueueItem> & Pick<QueueItem, 'state'>,
  at: string,
): void {
  const item = byId(conversation.queue, id);
  Object.assign(item, changes, { revision: item.revision + 1 });
  const event = announce(conversation, 'queue-changed', at, { request: item.request });
  moveReceipt(conversation, item.request, item.state, { event, reason: item.failureReason });
}

function moveUploads(conversation: Conversation, item: string, changes: Partial<Upload>): void {
  const { uploads } = byId(conversation.payloads, byId(conversation.queue, item).frozenPayload);
  for (const { id } of uploads) reviseUpload(conversation, id, changes);
}

function endTurn(conversation: Conversation, item: string, failure: string | null, at: string): void {
  conversation.answers = [];
  moveItem(
    conversation,
    item,
    { state: failure === null ? 'finished' : 'failed', failureReason: failure },
    at,
  );
  announce(conversation, 'run-settled', at, { request: byId(conversation.queue, item).request });
}
