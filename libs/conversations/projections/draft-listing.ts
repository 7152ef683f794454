import type { Draft, DraftListing } from '../../contracts/index.js';
import {
  cursorError,
  decodeCursor,
  encodeCursor,
  streamName,
  type BlobStore,
} from '../../event-sourcing/index.js';
import { conversationStreams } from '../domain/conversation-streams.js';
import type { Conversation } from '../domain/conversation.js';
import { readText } from './blob-content.js';
import { Listings } from './listings.js';
import type { Paging } from './pages.js';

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
