import { sha256 } from '../../contracts/digest.js';
import { Entry, type Cursor, type Draft, type DraftListing, type Page } from '../../contracts/index.js';
import {
  CURSOR_LIFETIME_MS,
  cursorError,
  decodeCursor,
  encodeCursor,
  streamName,
  type BlobStore,
} from '../../event-sourcing/index.js';
import { conversationStreams } from '../domain/decider.js';
import type { Conversation } from '../domain/state/conversation.js';
import { isReadOnlyImport } from '../domain/state/queries.js';
import { readText } from './blob-content.js';
import { ChatFeed } from './chat-feed.js';
import type { Feed } from './feed/feed-writer.js';
import { Listings } from './listings.js';

const ENTRIES_PER_READ = 20;

interface Paging {
  actor: string;
  cursor: string | null;
  limit: number;
  branch?: string;
}

/** Those of its present branch, read only as far as they are asked for. */
export function* entriesNewestFirst(tables: ChatFeed, conversation: Conversation): Generator<Entry> {
  const { id, binding } = conversation;
  const { sequence, importStart } = tables.of(id);
  const lineage = tables.imports.lineage(conversation, binding.branch, importStart);
  for (let through: number | undefined = sequence; through !== undefined;) {
    const { entries, older } = tables.events.entriesThrough(id, lineage, through, ENTRIES_PER_READ);
    yield* entries.reverse();
    through = older;
  }
}

/** With no cursor, the newest entries up to the last point at which no message was open. */
export function readPage(
  tables: ChatFeed,
  conversation: Conversation,
  { actor, cursor, limit, branch: named }: Paging,
): { page: Page; next: Cursor | null } {
  const { events, imports } = tables;
  const { id, binding } = conversation;
  const feed = tables.of(id);
  const owner = { actor, purpose: 'history', stream: streamName(conversationStreams, id) } as const;
  const newest = feed.quietSequence;
  const { snapshot, offset } =
    cursor === null ? { snapshot: newest, offset: newest } : decodeCursor(cursor, owner, newest);
  const snapshotDigest = snapshot === 0 ? sha256('') : events.placeOf(id, snapshot)?.hash;
  if (!snapshotDigest || offset > snapshot) throw cursorError('cursor-invalid');

  if (cursor !== null && conversation.imported && offset <= feed.importStart)
    throw cursorError('cursor-expired');
  const branch =
    cursor === null ? (named ?? binding.branch) : branchOfCursor(tables, conversation, offset, named);
  const lineage = imports.lineage(conversation, branch, feed.importStart);
  const { entries, older } = events.entriesThrough(id, lineage, offset, limit);
  const now = Date.now();
  const nextCursor = older === undefined ? null : encodeCursor(owner, { snapshot, offset: older }, now);
  const source = {
    version: 2,
    conversation: id,
    branch,
    snapshotDigest,
    sourceEpoch: sourceEpochOf(conversation, feed),
  } as const;
  const expiresAt = new Date(now + CURSOR_LIFETIME_MS).toISOString();
  return {
    page: {
      ...source,
      kind: 'page',
      entries,
      nextCursor,
      hasMore: nextCursor !== null,
      readOnly: conversation.archived || isReadOnlyImport(conversation),
      streamEpoch: feed.streamEpoch,
      throughSequence: snapshot,
    },
    next:
      nextCursor === null
        ? null
        : {
            ...source,
            kind: 'cursor',
            id: nextCursor,
            lastEntry: entries[0]?.id ?? null,
            expiresAt,
            actor,
            purpose: 'history',
          },
  };
}

export function sourceEpochOf({ imported }: Conversation, { streamEpoch }: Feed): string {
  return imported ? `${streamEpoch}.${imported.epoch}` : streamEpoch;
}

/** A cursor points at an entry, and what lies before an entry is the same in each branch that has it. */
function branchOfCursor(
  { events, imports }: ChatFeed,
  conversation: Conversation,
  sequence: number,
  named: string | undefined,
): string {
  const { id, binding, imported } = conversation;
  if (!imported) return named ?? binding.branch;

  const own = events.placeOf(id, sequence)?.branch;
  const wanted = named ?? binding.branch;
  if (
    imports.lineage(conversation, wanted).some(({ branch, through }) => branch === own && sequence <= through)
  )
    return wanted;
  if (named !== undefined || !own) throw cursorError('cursor-foreign');
  return own;
}

const MAX_LISTING_BYTES = 1024 * 1024;

/** Oldest first, with all the uploads on the first page. A cursor expires when the actor's drafts change. */
export async function readDraftListing(
  listings: Listings,
  blobs: BlobStore,
  conversation: Conversation,
  { actor, cursor, limit }: Paging,
): Promise<DraftListing> {
  const owner = { actor, purpose: 'drafts', stream: streamName(conversationStreams, conversation.id) };
  const revision = listings.draftsRevision(conversation.id, actor);
  const { snapshot, offset } =
    cursor === null ? { snapshot: revision, offset: 0 } : decodeCursor(cursor, owner, revision);
  if (snapshot !== revision) throw cursorError('cursor-expired');

  const own = conversation.drafts.filter((draft) => draft.actor === actor);
  const drafts: Draft[] = [];
  let bytes = 0;
  for (const draft of own.slice(offset, offset + limit)) {
    const text = await readText(blobs, draft.text);
    bytes += Buffer.byteLength(text);
    if (drafts.length > 0 && bytes > MAX_LISTING_BYTES) break;
    drafts.push({ ...draft, text });
  }
  const next = offset + drafts.length;
  return {
    version: 2,
    kind: 'draftListing',
    actor,
    conversation: conversation.id,
    snapshotRevision: revision + 1,
    drafts,
    uploads: offset === 0 ? conversation.uploads.filter((upload) => upload.actor === actor) : [],
    nextCursor: next < own.length ? encodeCursor(owner, { snapshot, offset: next }) : null,
  };
}
