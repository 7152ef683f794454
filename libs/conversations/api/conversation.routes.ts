import { Readable } from 'node:stream';
import { create as contentDisposition } from 'content-disposition';
import { Actors } from '../../access/index.js';
import { Routes, type Call, type Caller, type Handlers } from '../../api/index.js';
import { DecklogError, DEFAULT_PAGE_ENTRIES, type Grant, type Page } from '../../contracts/index.js';
import { BlobStore } from '../../event-sourcing/index.js';
import { MaskedBlobs } from '../../withholding/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import { issueGrant, noSuchConversation, revokeGrant } from '../domain/access/grants.js';
import { amendConversation } from '../domain/lifecycle/lifecycle.js';
import { isUploadChunk, withContent } from '../projections/blob-content.js';
import { ChatFeed } from '../projections/chat-feed.js';
import { Conversations } from '../projections/conversations.js';
import { visibleTo, type HeldRecord } from '../projections/feed/records.js';
import { readPage } from '../projections/pages.js';
import { Statuses } from '../projections/statuses.js';
import { ConversationList } from './conversation-list.js';

/** Starting, finding, reading and sharing conversations. */
@Routes()
export class ConversationRoutes {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly list: ConversationList,
    private readonly feed: ChatFeed,
    private readonly statuses: Statuses,
    private readonly actors: Actors,
    private readonly blobs: BlobStore,
    private readonly maskedBlobs: MaskedBlobs,
  ) {}

  readonly handlers: Handlers = {
    'POST conversations': ({ caller, body }) => this.list.create(caller, body),
    'GET conversations': ({ caller, query }) => this.list.page(caller.id, query),
    'GET conversations/:id': ({ caller, id }) => {
      const item = this.list.grantedItem(id, caller.id);
      if (!item) throw noSuchConversation();
      return item;
    },
    'PATCH conversations/:id': async ({ caller, id, body }) => {
      await this.commands.asOwner({ caller, id }, (conversation, context) =>
        amendConversation(conversation, body, context),
      );
      return this.list.item(id, caller.id);
    },

    'GET conversations/:id/page': (call) => this.page(call),
    'GET conversations/:id/marks': (call) => ({ items: this.statuses.marksOf(this.page(call)) }),
    'GET conversations/:id/status': ({ caller, id }) =>
      this.statuses.require(this.conversations.observedBy(caller, id).id),
    'GET conversations/:id/questions': ({ caller, id }) => ({
      items: this.statuses.questionsOf(this.conversations.observedBy(caller, id)),
    }),
    'GET conversations/:id/usage': ({ caller, id }) =>
      this.feed.of(this.conversations.observedBy(caller, id).id).usage,
    'GET conversations/:id/records/:kind/:record': ({ caller, id, kind, record }) => {
      const found = this.visibleRecord(caller, id, kind, record);
      if (!found)
        throw new DecklogError('not_found', 'The conversation has no such record that you may see.');
      // The mask on answers cannot see into base64.
      return withContent(isUploadChunk(found) ? this.maskedBlobs : this.blobs, found);
    },
    'GET conversations/:id/attachments/:upload': (call) => this.download(call),

    'GET conversations/:id/grants': ({ caller, id }) => ({
      items: this.conversations.ownedBy(caller, id).grants,
    }),
    'POST conversations/:id/grants': async ({ caller, id, body }) => {
      const { state } = await this.commands.asOwner({ caller, id }, (conversation, context) => {
        if (this.actors.requirePresent(body.actor).role === 'auditor')
          throw new DecklogError(
            'refused',
            'An auditor reads the audit, and takes no part in a conversation.',
          );
        if (body.actor === caller.id && caller.id !== conversation.creator && !body.reason?.trim())
          throw new DecklogError(
            'invalid_input',
            'Granting yourself access needs a reason, for the audit log.',
          );
        return issueGrant(conversation, body, context);
      });
      return state.grants.find(({ actor }) => actor === body.actor) as Grant;
    },
    'DELETE conversations/:id/grants/:grant': async ({ caller, id, grant }) => {
      await this.commands.asOwner({ caller, id }, (conversation, context) =>
        revokeGrant(conversation, grant, context),
      );
      const record = this.feed.records.find(id, 'grant', grant)?.record;
      if (record?.kind !== 'grant')
        throw new DecklogError('not_found', 'The conversation has no such grant.');
      return record;
    },
  };

  private page({ caller, id, query }: Call<'GET conversations/:id/page'>): Page {
    const { cursor = '', limit = DEFAULT_PAGE_ENTRIES, branch = '' } = query;
    const paging = { actor: caller.id, cursor: cursor || null, limit, branch: branch || undefined };
    return readPage(this.feed, this.conversations.observedBy(caller, id), paging).page;
  }

  private download({
    caller,
    id,
    upload: uploadId,
    reply,
  }: Call<'GET conversations/:id/attachments/:upload'>): Readable {
    const upload = this.visibleRecord(caller, id, 'upload', uploadId);
    if (upload?.kind !== 'upload' || ['receiving', 'rejected', 'discarded'].includes(upload.state))
      throw new DecklogError('not_found', 'The conversation has no such attachment that you may see.');
    reply.headers({
      // The uploader chose the type, so only those that a browser cannot run are passed on.
      'content-type': /^image\/(png|jpeg|gif|webp)$/.test(upload.mimeType)
        ? upload.mimeType
        : 'application/octet-stream',
      'content-length': upload.size,
      'content-disposition': contentDisposition(upload.filename.toWellFormed()),
      'content-security-policy': "sandbox; default-src 'none'",
    });
    return Readable.from(this.blobs.read(upload.privateBlobRef), { objectMode: false });
  }

  private visibleRecord(caller: Caller, id: string, kind: string, record: string): HeldRecord | undefined {
    const found = this.feed.records.find(this.conversations.observedBy(caller, id).id, kind, record);
    return found && visibleTo(caller.id, [found])[0];
  }
}
