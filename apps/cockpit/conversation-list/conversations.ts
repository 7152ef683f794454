import { createContext } from 'react';
import { isArchived, isImported, type CatalogueItem } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { liveItems } from '../api/live-items.js';
import type { Observed } from '../api/use-observed.js';
import type { Status } from '../ui/badge.js';

export const conversations$ = liveItems(
  async () => (await client.listConversations()).items,
  client.subscribe('catalogue'),
  ({ conversation }) => conversation,
);

export const Conversations = createContext<Observed<{ items: ReadonlyMap<string, CatalogueItem> }>>({});

export function latestFirst(items: Iterable<CatalogueItem>): CatalogueItem[] {
  return [...items].sort((first, second) => activityOf(second) - activityOf(first));
}

function activityOf({ lastActivityAt }: CatalogueItem): number {
  return lastActivityAt === null ? 0 : Date.parse(lastActivityAt);
}

export function titleOf({ title }: { title: string }): string {
  return title.trim() || 'Untitled';
}

export function statusOf(item: CatalogueItem): Status {
  const { availability, currentView } = item;
  if (isArchived(item)) return { tone: 'neutral', label: 'Archived' };
  if (isImported(item)) return { tone: 'neutral', label: 'Imported' };
  if (currentView.operations.some(({ operation, enabled }) => operation === 'approval' && enabled)) {
    return { tone: 'warning', label: 'Needs you' };
  }
  if (availability === 'available') return { tone: 'good', label: 'Live' };
  if (availability === 'error') return { tone: 'bad', label: 'Failed' };
  return availability === 'unverified'
    ? { tone: 'busy', label: 'Not ready' }
    : { tone: 'neutral', label: 'Stopped' };
}
