import { createContext, use, useCallback } from 'react';
import { defer, map, retry, switchMap, throwError, timer } from 'rxjs';
import {
  allItems,
  isArchived,
  isImported,
  type CatalogueItem,
  type ConversationStatus,
  type DecklogError,
} from '../../../libs/client/index.js';
import { client, RETRY_MS } from '../api/client.js';
import { useAnswer } from '../api/use-answer.js';
import { withholdings$ } from '../api/withheld.js';
import { liveItems, type LiveItems } from '../api/live-items.js';
import type { Observed } from '../api/use-observed.js';
import type { Work } from '../ui/status.js';
import { HARNESS_NAMES } from '../api/inventory.js';

/** The catalogue's record is closed, so its status comes beside it. It has none while that projection is stopped. */
export type ListedConversation = CatalogueItem & { status?: ConversationStatus };

type ListQuery = Parameters<typeof client.listConversations>[0];

export const PAGE = 100;

async function pageOf(
  query: ListQuery,
): Promise<{ items: ListedConversation[]; nextCursor: string | null; position: string }> {
  const { items, statuses, ...rest } = await client.listConversations({
    order: 'activity',
    limit: PAGE,
    ...query,
  });
  return { items: items.map((item) => ({ ...item, status: statuses[item.conversation] })), ...rest };
}

export function loadLatest(query: ListQuery, most?: number): Promise<ListedConversation[]> {
  return allItems((cursor) => pageOf({ ...query, cursor }), most);
}

const latest$ = defer(() => pageOf({})).pipe(
  switchMap(({ items, nextCursor, position }) =>
    liveItems<ListedConversation>(
      async () => (nextCursor === null ? items : [...items, ...(await loadLatest({ running: true }))]),
      client
        .subscribe('catalogue', undefined, { after: position })
        .pipe(map(({ value, status, ...change }) => ({ ...change, value: value && { ...value, status } }))),
      ({ conversation }) => conversation,
    ),
  ),
  // The log was put back from an older copy.
  retry({
    delay: (error: DecklogError) => (/^cursor-/.test(error.code) ? timer(RETRY_MS) : throwError(() => error)),
  }),
);

/** The latest page, those whose agents run, and each that changes from then on. */
export const conversations$ = withholdings$.pipe(switchMap(() => latest$));

export const Conversations = createContext<Observed<LiveItems<ListedConversation>>>({});

const loading = new Map<string, Promise<CatalogueItem>>();

/** The rows of a screen may all name one conversation. */
function loadOne(id: string): Promise<CatalogueItem> {
  const answer = loading.get(id) ?? client.getConversation(id).finally(() => loading.delete(id));
  loading.set(id, answer);
  return answer;
}

/** Any one, if it is shared with this person. An older one is asked for, and the feed then tells of its changes. */
export function useListed(id: string | null | undefined): Observed<ListedConversation | undefined> {
  const { value: live, error } = use(Conversations);
  const wanted = live && id && !live.items.has(id) && !live.fed.has(id) ? id : undefined;
  const older = useAnswer(useCallback(async () => (wanted ? loadOne(wanted) : undefined), [wanted]));
  const isAnswered =
    wanted !== undefined && older.value?.conversation === wanted && older.value.availability !== 'denied';
  return { value: isAnswered ? older.value : live?.items.get(id ?? ''), error };
}

export function latestFirst(items: Iterable<ListedConversation>): ListedConversation[] {
  return [...items].sort((first, second) => activityOf(second) - activityOf(first));
}

function activityOf({ lastActivityAt }: CatalogueItem): number {
  return lastActivityAt === null ? 0 : Date.parse(lastActivityAt);
}

export function titleOf({ title }: { title: string }): string {
  return title.trim() || 'Untitled';
}

export function workOfConversation(item: ListedConversation): Omit<Work, 'status'> {
  const place = isImported(item) ? `Imported from ${HARNESS_NAMES[item.harness]}` : item.scope.workspace;
  const about = isArchived(item) ? 'Archived' : place;
  return { href: `/conversations/${item.conversation}`, title: titleOf(item), about };
}
