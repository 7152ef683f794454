import { mintId } from '../../ids.js';
import type { Entry, EntryTraits } from './frames.js';

/** The entry ids that the host made up, until pi says which entries those messages became. */
export class MintedEntries {
  private readonly minted = new Map<string, EntryTraits>();

  mint({ role, timestamp, toolCallId }: EntryTraits, id = mintId('entry')): string {
    this.minted.set(id, { role, timestamp, toolCallId });
    return id;
  }

  match(entries: Entry[]): { minted: string; native: string }[] {
    return entries.flatMap(({ id, role, timestamp, toolCallId }) => {
      for (const [minted, traits] of this.minted) {
        const isSame = toolCallId ? traits.toolCallId === toolCallId : traits.timestamp === timestamp;
        if (traits.role !== role || !isSame) continue;
        this.minted.delete(minted);
        return { minted, native: id };
      }
      return [];
    });
  }

  clear(): void {
    this.minted.clear();
  }
}
