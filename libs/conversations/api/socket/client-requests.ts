import { Injectable } from '@nestjs/common';
import { Actors, StorageQuota } from '../../../access/index.js';
import {
  DecklogError,
  REASONS,
  type ChatRecord,
  type ClientRequest,
  type Command,
  type Operation,
  type ReasonCode,
  type Receipt,
  type Reply,
} from '../../../contracts/index.js';
import {
  BlobStore,
  CursorHorizon,
  type CommandContext,
  type Folded,
  type Metadata,
} from '../../../event-sourcing/index.js';
import { Placements } from '../../../hosts/index.js';
import { ConversationCommands } from '../../conversation-commands.js';
import { admit, recordRefusal } from '../../domain/requests/admission.js';
import type { Conversation } from '../../domain/state/conversation.js';
import type { ConversationEvent } from '../../domain/state/events.js';
import { Refusal, type Lookups } from '../../domain/state/request.js';
import { creatorOf } from '../../processes/due-commands.js';
import { draftText, isSentUnasked, withContent, writeTextBlob } from '../../projections/blob-content.js';
import { ChatFeed } from '../../projections/chat-feed.js';
import { Conversations } from '../../projections/conversations.js';
import { newReceipt, receiptId, visibleTo, type AddressedRecord } from '../../projections/feed/records.js';
import { Listings } from '../../projections/listings.js';
import { readDraftListing, readPage } from '../../projections/pages.js';
import type { EarlierRequest } from '../../projections/tables/record-table.js';

const BRINGING_CONTENT: Operation[] = ['create-draft', 'update-draft', 'begin-upload', 'append-upload'];

interface Sender {
  metadata: Metadata;
  channelRef: string;
  asCommand: boolean;
}

/** Takes a `clientRequest` through admission to its reply. */
@Injectable()
export class ClientRequests {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly feed: ChatFeed,
    private readonly listings: Listings,
    private readonly horizon: CursorHorizon,
    private readonly blobs: BlobStore,
    private readonly placements: Placements,
    private readonly quota: StorageQuota,
    private readonly actors: Actors,
  ) {}

  /** Resolves once the read models hold what the request did. */
  async answer(request: ClientRequest, sender: Sender): Promise<Reply> {
    try {
      return await this.admitAndReply(request, sender);
    } catch (error) {
      const reason = reasonOf(error);
      const { metadata } = sender;
      // A client that is told of a refusal has by then been sent the change that caused it.
      await this.commands.execute(request.target.conversation, metadata, (conversation, { at }) =>
        recordRefusal(conversation, metadata.actor, request, reason, at),
      );

      return unstoredReply(request, 'rejected', reason);
    }
  }

  private async admitAndReply(request: ClientRequest, sender: Sender): Promise<Reply> {
    const { actor } = sender.metadata;
    const { conversation: id } = request.target;
    // The tables may have moved on by the time of the reply, which has the records as its own decision left them.
    const changed = new Map<number, AddressedRecord[]>();
    const watching = this.feed
      .changesOf(id)
      .subscribe(({ revision, records }) => changed.set(revision, records));
    const { after, events, head } = await this.commands
      .executeWithLookups(id, sender.metadata, (durable, context) =>
        this.decide(request, sender, durable, context),
      )
      .finally(() => watching.unsubscribe());
    const [first] = events;
    const records = changed.get(head.revision);
    if (first?.type === 'request-admitted' && records)
      return this.replyWith(request, actor, first.request, records);
    const earlier = this.earlier(request, actor);
    if (earlier) return this.replyWith(request, actor, earlier.request, earlier.records);
    return { ...unstoredReply(request, 'finished', null), records: await this.read(request, actor, after) };
  }

  private async decide(
    request: ClientRequest,
    { metadata, channelRef, asCommand }: Sender,
    durable: Folded<Conversation>,
    context: CommandContext,
  ): Promise<ConversationEvent[]> {
    const { actor } = metadata;

    const earlierDigest = this.earlier(request, actor)?.digest;
    const lookups = { ...(await this.lookUp(request.command, actor, durable, context)), asCommand };
    const events = admit(durable.state, { request, actor, channelRef, earlierDigest, lookups }, context);
    if (events.length === 0) return events;
    this.requireRoom(request.command, actor, lookups);
    // Should its event never be stored, this is how an erasure finds the blob.
    const ofConversation = { ...metadata, correlation: durable.state.id };
    await this.storeContent(request.command, lookups, context.id, ofConversation);
    return events;
  }

  private requireRoom({ operation }: Command, actor: string, { recovery }: Lookups): void {
    if (BRINGING_CONTENT.includes(operation) && this.quota.isUsedUp(actor))
      throw new Refusal('storage-used-up');
    if (recovery && this.placements.isFull(recovery.placement.host)) throw new Refusal('too-many-agents');
  }

  private earlier({ id, target }: ClientRequest, actor: string): EarlierRequest | undefined {
    return this.feed.records.earlierRequest(target.conversation, actor, id);
  }

  private async lookUp(
    command: Command,
    actor: string,
    { state: conversation, head }: Folded<Conversation>,
    context: CommandContext,
  ): Promise<Lookups> {
    if ('text' in command)
      return { text: await draftText(this.blobs, conversation, { actor, command }, context.id) };
    if (command.operation === 'complete-upload') {
      const upload = conversation.uploads.find(({ id }) => id === command.upload);
      return upload?.actor === actor && upload.state === 'receiving'
        ? { receivedDigest: await this.blobs.digest(upload.privateBlobRef) }
        : {};
    }
    if (command.operation !== 'recover') return {};
    const found = await this.placements.forRecovery(
      conversation.binding,
      creatorOf(conversation, this.actors),
    );
    return found && head.hash !== null ? { recovery: { ...found, snapshotDigest: head.hash } } : {};
  }

  /** Large content goes to its blob before the events that refer to it. */
  private async storeContent(
    command: Command,
    { text }: Lookups,
    request: string,
    metadata: Metadata,
  ): Promise<void> {
    if (text?.ofNewBlob) await writeTextBlob(this.blobs, request, text.ofNewBlob, metadata);
    if (command.operation === 'append-upload') {
      await this.blobs.write(
        command.upload,
        command.offset,
        Buffer.from(command.dataBase64, 'base64'),
        metadata,
      );
    }
  }

  private async replyWith(
    { id }: ClientRequest,
    actor: string,
    request: string,
    changed: AddressedRecord[],
  ): Promise<Reply> {
    const held = visibleTo(actor, changed).filter(isSentUnasked);
    const records = await Promise.all(held.map((record) => withContent(this.blobs, record)));
    const receipt = records.find(
      (record) => record.kind === 'receipt' && record.id === receiptId(request),
    ) as Receipt;
    return { clientRequest: id, receipt, records: records.filter((record) => record !== receipt) };
  }

  private async read(
    { command }: ClientRequest,
    actor: string,
    decidedOn: Conversation,
  ): Promise<ChatRecord[]> {
    if ('cursor' in command) this.horizon.requireUnexpired(command.cursor);
    const conversation = this.conversations.find(decidedOn.id) ?? decidedOn;
    if (command.operation === 'list-drafts')
      return [await readDraftListing(this.listings, this.blobs, conversation, { ...command, actor })];
    if (command.operation !== 'observe') throw new Error(`The operation ${command.operation} left no trace.`);
    const { page, next } = readPage(this.feed, conversation, { ...command, actor });
    return next ? [page, next] : [page];
  }
}

/** Reads and refusals have no `request` record, so their receipt names the client's own id. */
export function unstoredReply(
  { id, target }: ClientRequest,
  state: 'finished' | 'rejected',
  reasonCode: ReasonCode | null,
): Reply {
  const receipt = newReceipt({
    id: crypto.randomUUID(),
    request: id,
    target,
    state,
    reasonCode,
    createdAt: new Date().toISOString(),
  });
  return { clientRequest: id, receipt, records: [] };
}

function reasonOf(error: unknown): ReasonCode {
  if (error instanceof Refusal) return error.reason;
  if (error instanceof DecklogError && error.code in REASONS) return error.code as ReasonCode;
  throw error;
}
