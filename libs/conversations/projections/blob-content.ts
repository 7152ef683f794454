import type { ChatRecord, Command } from '../../contracts/index.js';
import type { BlobStore, Metadata } from '../../event-sourcing/index.js';
import { joinPieces } from '../domain/drafts/edited-text.js';
import type { HeldCommand, HeldRecord } from '../domain/records/held-records.js';
import { MAX_INLINE_CODE_UNITS, type StoredText } from '../domain/records/stored-text.js';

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
