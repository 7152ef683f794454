import type { CatalogueItem } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { titleOfPrompt } from './title-of-prompt.js';

/** Replaces the server's default title with the start of the first prompt. */
export function nameAfterPrompt(
  { conversation, title, scope, history }: CatalogueItem,
  prompt: string,
): void {
  if (history || title !== `${scope.seat} in ${scope.workspace}`) return;
  const name = titleOfPrompt(prompt);
  // Only the creator may rename. For anyone else the default title stays, which is no loss.
  if (name) client.updateConversation(conversation, { title: name }).catch(() => undefined);
}
