import type { CommandOf, Upload } from '../../../contracts/index.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConversationEvent, UploadEvent } from '../state/events.js';
import { byId, isUnderWay } from '../state/queries.js';
import { Refusal, type Admitted } from '../state/request.js';
import type { FileDescription } from '../state/shapes.js';

export const MAX_UNSENT_UPLOADS = 100;

export function beginUpload(
  _conversation: Conversation,
  { id, grant, command }: Admitted<'begin-upload'>,
): ConversationEvent[] {
  const { operation, ...file } = command;
  return [{ type: 'upload-begun', upload: `${id}.upload`, actor: grant.actor, file }];
}

export function appendUpload(
  conversation: Conversation,
  request: Admitted<'append-upload'>,
): ConversationEvent[] {
  const upload = requireReceiving(conversation, request);
  if (request.command.offset !== upload.receivedBytes) throw new Refusal('offset-mismatch');
  const receivedBytes = upload.receivedBytes + chunkBytes(request.command);
  if (receivedBytes > upload.size) throw new Refusal('size-exceeded');
  return [{ type: 'upload-extended', upload: upload.id, receivedBytes }];
}

export function completeUpload(
  conversation: Conversation,
  request: Admitted<'complete-upload'>,
): ConversationEvent[] {
  const upload = requireReceiving(conversation, request);
  if (upload.receivedBytes !== upload.size) throw new Refusal('upload-incomplete');
  if (request.lookups.receivedDigest !== upload.digest) throw new Refusal('digest-mismatch');
  return [{ type: 'upload-staged', upload: upload.id }];
}

export function discardUpload(
  conversation: Conversation,
  request: Admitted<'discard-upload'>,
): ConversationEvent[] {
  const { id } = requireCurrent(conversation, request);
  const inDraft = conversation.drafts.some(({ attachments }) => attachments.includes(id));
  if (inDraft || promptCarrying(conversation, id) !== undefined) throw new Refusal('upload-in-use');
  return [{ type: 'upload-discarded', upload: id }];
}

export function requireOwnUpload(conversation: Conversation, actor: string, id: string): Upload {
  const upload = conversation.uploads.find((candidate) => candidate.id === id && candidate.actor === actor);
  if (!upload) throw new Refusal('upload-not-found');
  return upload;
}

/** The id of the queue item, waiting or running, whose payload holds the upload. */
export function promptCarrying(conversation: Conversation, upload: string): string | undefined {
  return conversation.queue.find(
    ({ state, frozenPayload }) =>
      isUnderWay(state) && byId(conversation.payloads, frozenPayload).uploads.some(({ id }) => id === upload),
  )?.id;
}

export function chunkBytes({ dataBase64 }: CommandOf<'append-upload'>): number {
  return Buffer.byteLength(dataBase64, 'base64');
}

function requireCurrent(
  conversation: Conversation,
  { grant, command }: Admitted<'append-upload' | 'complete-upload' | 'discard-upload'>,
): Upload {
  const upload = requireOwnUpload(conversation, grant.actor, command.upload);
  if (upload.revision !== command.revision) throw new Refusal('stale-revision');
  return upload;
}

function requireReceiving(
  conversation: Conversation,
  request: Admitted<'append-upload' | 'complete-upload'>,
): Upload {
  const upload = requireCurrent(conversation, request);
  if (upload.state !== 'receiving') throw new Refusal('upload-complete');
  return upload;
}

export const uploadEvolvers: Evolvers<UploadEvent> = {
  'upload-begun'(conversation, { upload: id, actor, file }, at) {
    addUpload(
      conversation,
      { id, actor, ...file, state: 'receiving', privateBlobRef: id, receivedBytes: 0 },
      at,
    );
  },
  'upload-extended': (conversation, { upload, receivedBytes }) =>
    reviseUpload(conversation, upload, { receivedBytes }),
  'upload-staged': (conversation, { upload }) => reviseUpload(conversation, upload, { state: 'staged' }),
  'upload-rejected': (conversation, { upload }) => reviseUpload(conversation, upload, { state: 'rejected' }),
  'upload-discarded': (conversation, { upload }) =>
    reviseUpload(conversation, upload, { state: 'discarded' }),
};

export function reviseUpload(conversation: Conversation, id: string, changes: Partial<Upload>): void {
  const upload = byId(conversation.uploads, id);
  Object.assign(upload, changes, { revision: upload.revision + 1 });
}

export function addUpload(
  conversation: Conversation,
  fields: FileDescription & Pick<Upload, 'id' | 'actor' | 'state' | 'privateBlobRef' | 'receivedBytes'>,
  at: string,
): void {
  conversation.uploads.push({
    version: 2,
    kind: 'upload',
    ...fields,
    conversation: conversation.id,
    revision: 1,
    recipientScope: conversation.binding.scope,
    transferAck: null,
    createdAt: at,
  });
}
