import { isUnderWay } from './state.js';
import { sha256 } from '@noble/hashes/sha2';
import { bytesToHex } from '@noble/hashes/utils';
import { fromUint8Array as toBase64 } from 'js-base64';
import type { Observable } from 'rxjs';
import { DecklogError } from '../../contracts/errors.js';
import type { Command, Draft, QueueItem, Receipt, Upload } from '../../contracts/index.js';
import type { ConversationFeed } from './conversation-feed.js';
import { perform, recordIn, track } from './requests.js';

export interface PromptOptions {
  /** Completed uploads, or their ids. */
  attachments?: readonly (Upload | string)[];
}

export interface SentPrompt {
  /** Equal to `request` in the queue item, and in the turn's events and messages. */
  readonly request: string;
  /** The queue item as it was admitted. */
  readonly item: QueueItem;
  readonly receipt: Receipt;
  /** The present receipt and each later one. It completes after the last. */
  readonly receipt$: Observable<Receipt>;
  /** The last receipt, whatever its state. It rejects only if the session ends first. */
  readonly ended: Promise<Receipt>;
}

export async function sendDraft(feed: ConversationFeed, draft: Draft): Promise<SentPrompt> {
  const prompt = await track(feed, { operation: 'prompt', draft: draft.id, draftRevision: draft.revision });
  const { request } = prompt.reply.receipt;
  let ended: Promise<Receipt> | undefined;
  return {
    request,
    item: recordIn(prompt.reply, 'queueItem', (item) => item.request === request),
    receipt$: prompt.receipt$,
    get receipt() {
      return prompt.receipt();
    },
    // Made on demand: a promise that nobody awaits would crash Node when the session closes.
    get ended() {
      return (ended ??= prompt.end());
    },
  };
}

export async function endOf(feed: ConversationFeed, { request }: QueueItem): Promise<Receipt> {
  const last = await feed.until(() => {
    const receipt = feed.records.get('receipt', request);
    return receipt && !isUnderWay(receipt) && receipt;
  });
  // Records and events of the same decision may follow the receipt. The reply to a read follows them all.
  await perform(feed, { operation: 'observe', cursor: null, limit: 1 });
  return last;
}

const CHUNK_BYTES = 256 * 1024;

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

  constructor(private readonly feed: ConversationFeed) {}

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
    return this.feed.state.uploads
      .filter(({ id, state }) => state === 'receiving' && !this.inProgress.has(id))
      .find((other) => other.digest === digest && other.filename === filename && other.mimeType === mimeType);
  }

  private requireAllowedSize({ filename, bytes }: FileToUpload): void {
    const limit = this.feed.state.view?.limits.fileBytes ?? Infinity;
    if (bytes.length === 0) throw new DecklogError('invalid_input', `${filename} is empty.`);
    if (bytes.length > limit) {
      const message = `${filename} has ${bytes.length} bytes, and the limit is ${limit}.`;
      throw new DecklogError('too_large', message, 'Put the file in the workspace instead.');
    }
  }

  private async step(command: Command): Promise<Upload> {
    return recordIn(await perform(this.feed, command), 'upload');
  }
}
