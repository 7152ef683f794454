import type { EntryTraits } from './frames.js';

/** Remembers the entry ids that the host made up, until pi says which entries those messages became. */
export class MintedEntries {
  private waiting: { minted: string; traits: EntryTraits }[] = [];

  note(minted: string, { role, timestamp, toolCallId }: EntryTraits): void {
    this.waiting.push({ minted, traits: { role, timestamp, toolCallId } });
  }

  match(entries: (EntryTraits & { id: string })[]): { minted: string; native: string }[] {
    return entries.flatMap(({ id, role, timestamp, toolCallId }) => {
      const found = this.waiting.find(
        ({ traits }) =>
          traits.role === role &&
          (toolCallId ? traits.toolCallId === toolCallId : traits.timestamp === timestamp),
      );
      this.waiting = this.waiting.filter((other) => other !== found);
      return found ? [{ minted: found.minted, native: id }] : [];
    });
  }

  clear(): void {
    this.waiting = [];
  }
}
