import { LRUCache } from 'lru-cache';
import type { SearchKind } from '../../../contracts/search.js';
import type { ReadModelDatabase } from '../../../event-sourcing/projections/sql.js';
import type { Mask } from '../../../withholding/domain/mask.js';
import { ConversationSource } from './conversation-source.js';
import { ExecutionSource } from './execution-source.js';
import type { Passage, RowKey, Source } from './source.js';
import { TaskSource } from './task-source.js';

export type Sources = Record<SearchKind, Source> & { conversation: ConversationSource };

export interface PassageKey extends RowKey {
  kind: SearchKind;
}

export function sourcesIn(readModels: ReadModelDatabase): Sources {
  return {
    conversation: new ConversationSource(readModels),
    execution: new ExecutionSource(readModels),
    task: new TaskSource(readModels),
  };
}

/** Reads passages as a mask leaves them. Neighbouring log lines share a row, which is read once. */
export function passageReader(sources: Sources, mask: Mask): (key: PassageKey) => Passage | undefined {
  const latestRows = new LRUCache<string, Passage[]>({ max: 8 });
  const within = (passages: Passage[] = [], sequence: number): Passage | undefined =>
    passages[sequence - (passages[0]?.sequence ?? 0)];
  return (key) => {
    const known = within(latestRows.get(key.subject), key.sequence);
    if (known) return known;
    const row = sources[key.kind].rowHolding(key);
    const passages = row && sources[key.kind].passagesOf(row, mask);
    latestRows.set(key.subject, passages);
    return within(passages, key.sequence);
  };
}
