import type { DecklogClient } from '../../../libs/client/index.js';
import { counted, remark } from './wording.js';

export async function warnIfShared(client: DecklogClient, conversation: string): Promise<void> {
  const { sharedWith } = await client.checkouts.get(conversation);
  if (sharedWith === 0) return;
  remark(
    `Warning: this agent shares its folder with ${counted(sharedWith, 'other')}, so their changes can collide. ` +
      '"decklog new --isolation worktree" gives an agent its own.',
  );
}
