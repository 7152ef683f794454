import { digestOf } from '../../contracts/digest.js';
import type { CommandOf } from '../../contracts/index.js';
import type { BlobStore } from '../../event-sourcing/index.js';
import type { Conversation } from '../domain/conversation.js';
import { asEdit, type TextToStore } from '../domain/drafts/edited-text.js';
import { MAX_INLINE_CODE_UNITS } from '../domain/records/stored-text.js';
import { readText } from './blob-content.js';

/** Up to here a draft's text is no larger than the rest of what a save stores. */
const MAX_REPEATED_CODE_UNITS = 1024;
const PROMPTS_COMPARED = 4;

/**
 * How a draft's new text is to be stored, so that a save costs what changed. It is an edit of the draft's last text,
 * or for a new draft of one of its author's latest open prompts.
 */
export async function draftText(
  blobs: BlobStore,
  { drafts, payloads }: Conversation,
  { actor, command }: { actor: string; command: CommandOf<'create-draft' | 'update-draft'> },
  blob: string,
): Promise<TextToStore> {
  const { text } = command;
  const isShort = text.length <= MAX_INLINE_CODE_UNITS;
  if (isShort && text.trim().length <= MAX_REPEATED_CODE_UNITS) return { stored: text };
  const isSave = command.operation === 'update-draft';
  const sources = isSave ? drafts.filter(({ id }) => id === command.draft) : payloads;
  const earlier = sources.flatMap((one) =>
    one.actor === actor && typeof one.text !== 'string' ? one.text : [],
  );
  for (const stored of earlier.slice(-PROMPTS_COMPARED).reverse()) {
    const edit = asEdit(stored, await readText(blobs, stored), text, blob);
    if (edit) return edit;
  }
  return isShort && !isSave
    ? { stored: text }
    : { stored: { blob, digest: digestOf(text) }, ofNewBlob: text };
}
