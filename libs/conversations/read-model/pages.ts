import { sha256 } from '../../contracts/digest.js';
import type { Cursor, Page } from '../../contracts/index.js';
import {
  CURSOR_LIFETIME_MS,
  cursorError,
  decodeCursor,
  encodeCursor,
  streamName,
} from '../../event-sourcing/index.js';
import { conversationStreams } from '../conversation-streams.js';
import type { Conversation } from '../conversation.js';
import type { EventTable } from './event-table.js';

export const DEFAULT_PAGE_ENTRIES = 50;

export interface Paging {
  actor: string;
  cursor: string | null;
  limit: number;
}

/** With no cursor, the newest entries up to the last point at which no message was open. */
export function readPage(
  events: EventTable,
  conversation: Conversation,
  { actor, cursor, limit }: Paging,
): { page: Page; next: Cursor | null } {
  const { id, binding, transcript } = conversation;
  const owner = { actor, purpose: 'history', stream: streamName(conversationStreams, id) } as const;
  const newest = transcript.quietSequence;
  const { snapshot, offset } =
    cursor === null ? { snapshot: newest, offset: newest } : decodeCursor(cursor, owner, newest);
  const snapshotDigest = snapshot === 0 ? sha256('') : events.placeOf(id, snapshot)?.hash;
  if (!snapshotDigest || offset > snapshot) throw cursorError('cursor-invalid');

  const { entries, older } = events.entriesThrough(id, offset, limit);
  const now = Date.now();
  const nextCursor = older === undefined ? null : encodeCursor(owner, { snapshot, offset: older }, now);
  const source = {
    version: 2,
    conversation: id,
    branch: binding.branch,
    snapshotDigest,
    sourceEpoch: transcript.streamEpoch,
  } as const;
  const expiresAt = new Date(now + CURSOR_LIFETIME_MS).toISOString();
  return {
    page: {
      ...source,
      kind: 'page',
      entries,
      nextCursor,
      hasMore: nextCursor !== null,
      readOnly: conversation.archived,
      streamEpoch: transcript.streamEpoch,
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
