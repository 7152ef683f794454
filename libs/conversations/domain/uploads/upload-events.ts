import type { Upload } from '../../../contracts/index.js';
import { byId, type Conversation, type Evolvers } from '../conversation.js';

export type FileDescription = Pick<Upload, 'filename' | 'mimeType' | 'size' | 'digest'>;

/** The bytes are in the stream `blob-<upload>`. */
export type UploadEvent =
  | { type: 'upload-begun'; upload: string; actor: string; file: FileDescription }
  | { type: 'upload-extended'; upload: string; receivedBytes: number }
  | { type: 'upload-staged' | 'upload-rejected' | 'upload-discarded'; upload: string };

export const uploadEvolvers: Evolvers<UploadEvent> = {
  'upload-begun'(conversation, { upload: id, actor, file }, at) {
    conversation.uploads.push({
      version: 2,
      kind: 'upload',
      id,
      actor,
      conversation: conversation.id,
      revision: 1,
      ...file,
      state: 'receiving',
      privateBlobRef: id,
      recipientScope: conversation.binding.scope,
      transferAck: null,
      createdAt: at,
      receivedBytes: 0,
    });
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
