import type { AttentionItem } from '../../contracts/index.js';
import type { Decider } from '../../event-sourcing/index.js';

/** Each names one item, since a projection's feed can carry only one change for a decision. */
export interface InboxEvent {
  type: 'item-seen' | 'item-dismissed';
  item: string;
  revision: number;
}

/** `inbox-<actor>`. No rule depends on what it held before, so it has no state. */
export const inboxStreams: Decider<null, InboxEvent> = {
  category: 'inbox',
  types: { 'item-seen': true, 'item-dismissed': true },
  initial: null,
  evolve: () => null,
};

type Waiting = Pick<AttentionItem, 'id' | 'kind' | 'revision'> | undefined;

/** `shown` is the revision that the person had before them. Anything newer stays. */
export function dismiss(item: Waiting, shown = Infinity): InboxEvent[] {
  if (!item || item.revision > shown) return [];
  return [{ type: 'item-dismissed', item: item.id, revision: item.revision }];
}

/** Looking is enough for an outcome, but answers no approval and settles nothing that is uncertain. */
export function markSeen(item: Waiting, shown?: number): InboxEvent[] {
  if (item?.kind !== 'finished' && item?.kind !== 'failed') return [];
  return dismiss(item, shown).map((event) => ({ ...event, type: 'item-seen' }));
}
