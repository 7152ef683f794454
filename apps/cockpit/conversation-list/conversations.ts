import { createContext } from 'react';
import { map } from 'rxjs';
import {
  isArchived,
  isImported,
  type CatalogueItem,
  type ConversationStatus,
} from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { liveItems } from '../api/live-items.js';
import type { Observed } from '../api/use-observed.js';
import type { Work } from '../ui/status.js';
import { HARNESS_NAMES } from '../api/inventory.js';

/** The catalogue's record is closed, so its status comes beside it. It has none while that projection is stopped. */
export type ListedConversation = CatalogueItem & { status?: ConversationStatus };

export const conversations$ = liveItems<ListedConversation>(
  async () => {
    const { items, statuses } = await client.listConversations();
    return items.map((item) => ({ ...item, status: statuses[item.conversation] }));
  },
  client
    .subscribe('catalogue')
    .pipe(map(({ value, status, ...change }) => ({ ...change, value: value && { ...value, status } }))),
  ({ conversation }) => conversation,
);

export const Conversations = createContext<Observed<{ items: ReadonlyMap<string, ListedConversation> }>>({});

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
