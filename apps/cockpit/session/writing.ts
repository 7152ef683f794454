import type { Command } from '../../../libs/client/index.js';

export interface Content {
  text: string;
  attachments: readonly string[];
}

export interface WaitingFile {
  key: string;
  name: string;
  size: number;
  sentBytes: number;
}

/** A prompt that is being written, and how much of it the server has. */
export interface Writing extends Content {
  files: WaitingFile[];
  /** The server's draft, as it was last saved. */
  saved: (Content & { id: string; revision: number }) | null;
  /** A save that may have arrived. Only its repeat can tell. */
  unanswered: { id: string; command: Command } | null;
}

export const BLANK: Writing = { text: '', attachments: [], files: [], saved: null, unanswered: null };

export function isBlank({ text, attachments }: Content): boolean {
  return text.trim() === '' && attachments.length === 0;
}

export function isSaved(writing: Writing): boolean {
  return writing.files.length === 0 && !writing.unanswered && !nextSave(writing.saved, writing);
}

export function nextSave(saved: Writing['saved'], content: Content): Command | null {
  const { text, attachments } = content;
  if (!saved) return isBlank(content) ? null : { operation: 'create-draft', text };
  if (saved.text === text && saved.attachments.join() === attachments.join()) return null;
  const draft = { draft: saved.id, revision: saved.revision };
  if (isBlank(content)) return { operation: 'discard-draft', ...draft };
  return { operation: 'update-draft', ...draft, text, attachments: [...attachments] };
}

/** Goes by the command, since the reply to a repeat has the draft as others may have left it. */
export function savedBy(command: Command, id: string): Writing['saved'] {
  if (command.operation === 'create-draft') return { id, revision: 1, text: command.text, attachments: [] };
  if (command.operation !== 'update-draft') return null;
  return { id, revision: command.revision + 1, text: command.text, attachments: command.attachments };
}
