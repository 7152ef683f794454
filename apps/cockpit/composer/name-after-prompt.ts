import type { CatalogueItem } from '../../../libs/client/index.js';
import { client } from '../api/client.js';

const MAX_LETTERS = 60;
const MAX_TITLE_LENGTH = 200;

/** Replaces the server's default title with the start of the first prompt. */
export function nameAfterPrompt(
  { conversation, title, scope, history }: CatalogueItem,
  prompt: string,
): void {
  if (history || title !== `${scope.seat} in ${scope.workspace}`) return;
  const line =
    prompt
      .trim()
      .split('\n', 1)[0]
      ?.slice(0, MAX_TITLE_LENGTH - 1)
      .toWellFormed() ?? '';
  const letters = Array.from(new Intl.Segmenter().segment(line), ({ segment }) => segment);
  const name = letters.length > MAX_LETTERS ? startOf(letters) : line;
  // Only the creator may rename. For anyone else the default title stays, which is no loss.
  if (name) client.updateConversation(conversation, { title: name }).catch(() => undefined);
}

/** Never cuts inside a run of ASCII: if that is a pasted secret, withholding would not find the part that is left. */
function startOf(letters: string[]): string {
  const start = letters.slice(0, MAX_LETTERS).join('');
  const kept = (/^[!-~]/.test(letters[MAX_LETTERS] ?? '') ? start.replace(/[!-~]+$/, '') : start).trimEnd();
  return kept && `${kept}…`;
}
