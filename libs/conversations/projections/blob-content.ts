import { digestOf } from '../../contracts/digest.js';
import type { ChatRecord, Command, CommandOf } from '../../contracts/index.js';
import type { BlobStore, Metadata } from '../../event-sourcing/index.js';
import type { Conversation } from '../domain/state/conversation.js';
import type { HeldCommand } from '../domain/state/shapes.js';
import {
  asEdit,
  joinPieces,
  MAX_INLINE_CODE_UNITS,
  type StoredText,
  type TextToStore,
} from '../domain/state/stored-text.js';
import type { HeldRecord } from './feed/records.js';

/** Writes the blob that `storedText(text, blob)` refers to, if the text is long enough to need one. */
export async function writeText(
  blobs: BlobStore,
  blob: string,
  text: string,
  metadata: Metadata,
): Promise<void> {
  if (text.length > MAX_INLINE_CODE_UNITS) await writeTextBlob(blobs, blob, text, metadata);
}

export function writeTextBlob(
  blobs: BlobStore,
  blob: string,
  text: string,
  metadata: Metadata,
): Promise<void> {
  return blobs.write(blob, 0, Buffer.from(JSON.stringify(text)), metadata);
}

export async function readText(blobs: BlobStore, text: StoredText): Promise<string> {
  if (typeof text === 'string') return text;
  return joinPieces(text, async (blob) => JSON.parse((await blobs.readWhole(blob)).toString()) as string);
}

/** Gives a held record the content that it left in blobs, which makes it the contract's record. */
export async function withContent(blobs: BlobStore, record: HeldRecord): Promise<ChatRecord> {
  switch (record.kind) {
    case 'draft':
    case 'frozenPayload':
      return { ...record, text: await readText(blobs, record.text) };
    case 'approval':
      return {
        ...record,
        intentDisplay: { ...record.intentDisplay, text: await readText(blobs, record.intentDisplay.text) },
      };
    case 'request':
      return { ...record, command: await commandWithContent(blobs, record.command) };
    default:
      return record;
  }
}

/** The request of an upload's chunk or a draft's save is there to be fetched, and only repeats what its sender has. */
export function isSentUnasked(record: HeldRecord): boolean {
  return (
    !isUploadChunk(record) && !(record.kind === 'request' && record.command.operation === 'update-draft')
  );
}

export function isUploadChunk(record: HeldRecord): boolean {
  return record.kind === 'request' && record.command.operation === 'append-upload';
}

async function commandWithContent(blobs: BlobStore, command: HeldCommand): Promise<Command> {
  if (command.operation === 'append-upload') {
    const { bytes, ...rest } = command;
    const file = await blobs.readWhole(command.upload);
    return { ...rest, dataBase64: file.toString('base64', command.offset, command.offset + bytes) };
  }
  return 'text' in command ? { ...command, text: await readText(blobs, command.text) } : command;
}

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
