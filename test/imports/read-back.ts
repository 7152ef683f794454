import type { DecklogClient } from '../../libs/client/index.js';
import { textOf, type Entry } from '../../libs/contracts/index.js';

/** An element of what `decklog import --json` prints. */
export interface Imported {
  file: string;
  conversation: string;
  entries: number;
  warnings: { line: number | null; message: string }[];
}

export async function entriesOf(
  client: DecklogClient,
  conversation: string,
  branch?: string,
  limit = 100,
): Promise<Entry[]> {
  let page = await client.getPage(conversation, { branch, limit });
  const { entries } = page;
  while (page.nextCursor) {
    page = await client.getPage(conversation, { limit, cursor: page.nextCursor });
    entries.unshift(...page.entries);
  }
  return entries;
}

export function linesOf(entries: Pick<Entry, 'role' | 'content'>[]): string[] {
  return entries.map(({ role, content }) => `${role}: ${content.map(textOf).join('|')}`);
}
