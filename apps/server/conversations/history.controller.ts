import { Readable } from 'node:stream';
import { Controller, Get, Header, Param, Query, StreamableFile } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { create as contentDisposition } from 'content-disposition';
import { DecklogError, Page, Usage, type ChatRecord } from '../../../libs/contracts/index.js';
import {
  isUploadChunk,
  readPage,
  requireObserver,
  visibleTo,
  withContent,
  type Conversation,
  type HeldRecord,
} from '../../../libs/conversations/index.js';
import { BlobStore } from '../../../libs/event-sourcing/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { TextField } from '../http/field-rules.js';
import { GRANTEES, Route } from '../http/route.js';
import { ReadModels } from '../storage/read-models.js';
import { MaskedBlobs } from '../withholding/masked-blobs.js';
import { PagingQuery } from './paging-query.js';

class PageQuery extends PagingQuery {
  /** Empty, like absent, asks for the conversation's own branch. */
  @TextField(0, 128, { optional: true }) branch = '';
}

@ApiTags('Conversations')
@Controller('api/v1/conversations/:id')
export class HistoryController {
  constructor(
    private readonly readModels: ReadModels,
    private readonly blobs: BlobStore,
    private readonly maskedBlobs: MaskedBlobs,
  ) {}

  @Get('page')
  @Route(GRANTEES, 'Read the newest entries, or older ones by cursor', Page)
  page(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Query() { cursor, limit, branch }: PageQuery,
  ): Page {
    return readPage(this.readModels.conversations, this.observed(id, caller), {
      actor: caller.id,
      cursor: cursor || null,
      limit,
      branch: branch || undefined,
    }).page;
  }

  @Get('usage')
  @Route(GRANTEES, 'Total the tokens and cost', Usage)
  usage(@CalledBy() caller: Caller, @Param('id') id: string): Usage {
    return this.observed(id, caller).usage;
  }

  @Get('records/:kind/:record')
  @Route(
    GRANTEES,
    'Get the latest form of a record that you may see, such as a proof or your own frozenPayload',
  )
  record(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Param('kind') kind: string,
    @Param('record') record: string,
  ): Promise<ChatRecord> {
    const found = this.visibleRecord(id, caller, kind, record);
    if (!found) throw new DecklogError('not_found', 'The conversation has no such record that you may see.');
    // The mask on answers cannot see into base64.
    return withContent(isUploadChunk(found) ? this.maskedBlobs : this.blobs, found);
  }

  @Get('attachments/:upload')
  @Route(GRANTEES, 'Download a sent attachment, or a complete upload of your own')
  @Header('content-security-policy', "sandbox; default-src 'none'")
  attachment(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Param('upload') uploadId: string,
  ): StreamableFile {
    const upload = this.visibleRecord(id, caller, 'upload', uploadId);
    if (upload?.kind !== 'upload' || ['receiving', 'rejected', 'discarded'].includes(upload.state)) {
      throw new DecklogError('not_found', 'The conversation has no such attachment that you may see.');
    }
    // The uploader chose the type, so only those that a browser cannot run are passed on.
    const type = /^image\/(png|jpeg|gif|webp)$/.test(upload.mimeType)
      ? upload.mimeType
      : 'application/octet-stream';
    const bytes = Readable.from(this.blobs.read(upload.privateBlobRef), { objectMode: false });
    return new StreamableFile(bytes, {
      type,
      length: upload.size,
      disposition: contentDisposition(upload.filename.toWellFormed()),
    });
  }

  private observed(id: string, caller: Caller): Conversation {
    return requireObserver(
      this.readModels.conversations.latest(id)?.conversation,
      caller.id,
      new Date().toISOString(),
    ).conversation;
  }

  private visibleRecord(id: string, caller: Caller, kind: string, record: string): HeldRecord | undefined {
    const found = this.readModels.conversations.records.find(this.observed(id, caller).id, kind, record);
    return found && visibleTo(caller.id, [found])[0];
  }
}
