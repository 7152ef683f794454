import { createHash } from 'node:crypto';
import mime from 'mime';
import { Routes, type Caller, type Handlers } from '../../api/index.js';
import { digestOf } from '../../contracts/digest.js';
import {
  BLOB_CHUNK_BYTES,
  GZIPPED,
  type BlobChunk,
  type ImportBatch,
  type ImportedFile,
  type ImportOutline,
  type ImportProgress,
  type ImportSource,
} from '../../contracts/imports.js';
import { DecklogError, MAX_MESSAGE_BYTES, MAX_UPLOAD_BYTES, type Harness } from '../../contracts/index.js';
import { jsonOfEach } from '../../event-log/index.js';
import { BlobStore } from '../../event-sourcing/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import {
  beginImport,
  importBatch,
  importBlob,
  importProgress,
  replaceEpoch,
  requireImport,
  requireOwnImport,
} from '../domain/lifecycle/imports.js';
import type { FileDescription } from '../domain/state/shapes.js';
import { ChatFeed } from '../projections/chat-feed.js';
import { Conversations } from '../projections/conversations.js';
import { sourceEpochOf } from '../projections/pages.js';
import { Continuations } from './continuations.js';
import { ConversationList } from './conversation-list.js';

/** Takes in what `decklog import` has read. A request is let in once the read models hold the last, which sets the pace. */
@Routes()
export class ImportRoutes {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly feed: ChatFeed,
    private readonly list: ConversationList,
    private readonly continuations: Continuations,
    private readonly blobs: BlobStore,
  ) {}

  readonly handlers: Handlers = {
    'POST imports': ({ caller, body }) => this.begin(caller, body),
    'POST imports/:id/blobs/:name': ({ caller, id, name, body }) =>
      this.storeChunk(caller, id, name, body).then(() => ({})),
    'POST imports/:id/batches': ({ caller, id, body }) => this.addBatch(caller, id, body),
    'GET conversations/:id/outline': ({ caller, id }) => this.outline(caller, id),
    'POST conversations/:id/continuation': ({ caller, id, body }) =>
      this.continuations.begin(caller, id, body).then(() => this.list.onceStarted(id, caller.id)),
  };

  private outline(caller: Caller, id: string): ImportOutline {
    const { imports } = this.feed;
    const conversation = this.conversations.observedBy(caller, id);
    const visible = (relative: string | undefined): ImportOutline['subagents'] => {
      const item = relative === undefined ? null : this.list.grantedItem(relative, caller.id);
      return item ? [{ conversation: item.conversation, title: item.title }] : [];
    };
    return {
      sourceEpoch: sourceEpochOf(conversation, this.feed.of(id)),
      continued: requireImport(conversation).continued,
      branches: imports.branchesOf(id),
      parent: visible(imports.parentOf(id))[0] ?? null,
      subagents: imports.subagentsOf(id).flatMap(visible),
    };
  }

  private async begin(caller: Caller, source: ImportSource): Promise<ImportProgress> {
    const { harness, session, parentSession, replaces } = source;
    const { latest, next } = this.idsOf(caller.id, harness, session);
    const known = this.conversations.find(latest)?.imported;
    const id = known?.continued && known.epoch === replaces ? next : latest;
    const parent = parentSession === undefined ? null : this.idsOf(caller.id, harness, parentSession).latest;
    await this.commands.begin(id, caller.metadata, (context) =>
      beginImport({ id, creator: caller.id, source, parent }, context),
    );
    const { state } = await this.commands.execute(id, caller.metadata, (conversation) =>
      replaces === undefined || id === next ? [] : replaceEpoch(conversation, replaces),
    );
    return importProgress(state);
  }

  private async storeChunk(
    caller: Caller,
    id: string,
    name: string,
    { offset, base64 }: BlobChunk,
  ): Promise<void> {
    requireOwnImport(this.conversations.find(id), caller.id);
    const bytes = Buffer.from(base64, 'base64');
    if (offset % BLOB_CHUNK_BYTES !== 0 || bytes.length > BLOB_CHUNK_BYTES)
      throw new DecklogError('invalid_input', `A blob comes in pieces of ${BLOB_CHUNK_BYTES} bytes.`);
    // A file that has been checked against its digest stays as it is.
    if (this.feed.records.find(id, 'upload', name)) return;
    await this.blobs.write(importBlob(id, name), offset, bytes, caller.metadata);
  }

  private async addBatch(caller: Caller, id: string, batch: ImportBatch): Promise<ImportProgress> {
    requireOwnImport(this.conversations.find(id), caller.id);
    const files = await Promise.all(batch.files.map((file) => this.describe(id, file)));
    if (batch.copy !== undefined)
      await this.requireBlob(importBlob(id, batch.copy + GZIPPED), batch.copy, MAX_MESSAGE_BYTES);
    const { state } = await this.commands.append(id, caller.metadata, (conversation) => {
      const events = importBatch(conversation, batch, files);
      // Ahead of the log, which then shares these bytes with the read model.
      for (const event of events) if (event.type === 'entries-imported') jsonOfEach(event.entries);
      return events;
    });
    return importProgress(state);
  }

  /**
   * An id follows from who imports what, so two imports that race meet in one stream, and nobody's lands in
   * another's. A history that goes on outside after it was continued here takes the next id.
   */
  private idsOf(actor: string, harness: Harness, session: string): { latest: string; next: string } {
    const idOf = (round: number): string => asUuid(digestOf(['import', actor, harness, session, round]));
    let round = 0;
    while (this.conversations.find(idOf(round + 1))) round += 1;
    return { latest: idOf(round), next: idOf(round + 1) };
  }

  private async describe(id: string, { digest, mimeType }: ImportedFile): Promise<FileDescription> {
    const size = await this.requireBlob(importBlob(id, digest), digest, MAX_UPLOAD_BYTES);
    return {
      filename: `${digest.slice(0, 8)}.${mime.getExtension(mimeType) ?? 'bin'}`,
      mimeType,
      size,
      digest,
    };
  }

  /** Gives its size. */
  private async requireBlob(blob: string, digest: string, maxBytes: number): Promise<number> {
    const hash = createHash('sha256');
    let size = 0;
    for await (const bytes of this.blobs.read(blob)) {
      hash.update(bytes);
      size += bytes.length;
    }
    if (size > 0 && size <= maxBytes && hash.digest('hex') === digest) return size;
    throw new DecklogError(
      'invalid_input',
      `No blob of 1 to ${maxBytes} bytes with the digest ${digest} was stored.`,
    );
  }
}

/** Version 8, which is for UUIDs that an application derives in its own way. */
function asUuid(digest: string): string {
  return digest.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5');
}
