import { sha256 } from '@noble/hashes/sha2';
import { bytesToHex } from '@noble/hashes/utils';
import { fromUint8Array as toBase64 } from 'js-base64';
import { DecklogError } from '../../contracts/errors.js';
import type { Command, Upload } from '../../contracts/index.js';
import type { Attachment } from './attachment.js';
import { recordIn } from './rejection.js';
import { perform } from './requests.js';

export const CHUNK_BYTES = 256 * 1024;

export interface FileToUpload {
  filename: string;
  mimeType: string;
  bytes: Uint8Array;
}

export interface UploadOptions {
  /** Called at the start and after each chunk. See `receivedBytes` and `size`. */
  onProgress?: (upload: Upload) => void;
  /** Stops between chunks. Uploading the same file later goes on from there. */
  signal?: AbortSignal;
}

export class Uploader {
  private readonly inProgress = new Set<string>();

  constructor(private readonly attachment: Attachment) {}

  async upload(file: FileToUpload, { onProgress, signal }: UploadOptions = {}): Promise<Upload> {
    this.requireAllowedSize(file);
    const { filename, mimeType, bytes } = file;
    const digest = bytesToHex(sha256(bytes));
    let upload =
      this.unfinished(file, digest) ??
      (await this.step({ operation: 'begin-upload', filename, mimeType, size: bytes.length, digest }));
    const { id } = upload;
    this.inProgress.add(id);
    try {
      onProgress?.(upload);
      while (upload.receivedBytes < upload.size) {
        signal?.throwIfAborted();
        const { revision, receivedBytes: offset } = upload;
        const dataBase64 = toBase64(bytes.subarray(offset, offset + CHUNK_BYTES));
        upload = await this.step({ operation: 'append-upload', upload: id, revision, offset, dataBase64 });
        onProgress?.(upload);
      }
      return await this.step({ operation: 'complete-upload', upload: id, revision: upload.revision });
    } finally {
      this.inProgress.delete(id);
    }
  }

  private unfinished({ filename, mimeType }: FileToUpload, digest: string): Upload | undefined {
    return this.attachment.state.uploads
      .filter(({ id, state }) => state === 'receiving' && !this.inProgress.has(id))
      .find((other) => other.digest === digest && other.filename === filename && other.mimeType === mimeType);
  }

  private requireAllowedSize({ filename, bytes }: FileToUpload): void {
    const limit = this.attachment.state.view?.limits.fileBytes ?? Infinity;
    if (bytes.length === 0) throw new DecklogError('invalid_input', `${filename} is empty.`);
    if (bytes.length > limit) {
      const message = `${filename} has ${bytes.length} bytes, and the limit is ${limit}.`;
      throw new DecklogError('too_large', message, 'Put the file in the workspace instead.');
    }
  }

  private async step(command: Command): Promise<Upload> {
    return recordIn(await perform(this.attachment, command), 'upload');
  }
}
