import { createGunzip } from 'node:zlib';
import { GZIPPED } from '../contracts/imports.js';
import { splitText, WITHHELD } from '../contracts/index.js';
import { readText, type StoredText } from '../conversations/index.js';
import type { EventLog, StoredEvent } from '../event-log/index.js';
import { BlobStore } from '../event-sourcing/index.js';
import { maskBytes, type Mask } from '../withholding/index.js';

export const BLOB_PREFIX = 'blob-';
const DIGEST = /^[0-9a-f]{64}$/;

/** An event as a reader may have it. If `withheld`, its `data` is a masked copy and its salt is gone. */
export interface DisclosedEvent extends Omit<StoredEvent, 'metadata'> {
  metadata: Omit<StoredEvent['metadata'], 'salt'> & { salt?: string };
  withheld: boolean;
}

/** The fields of the events that hold text which is cut, or kept elsewhere. */
interface KnownFields {
  message?: string;
  block?: number;
  text?: string;
  mode?: string;
  lastPart?: boolean;
  upload?: string;
  command?: { text?: StoredText };
}

/** A stream's events from a revision on, without the secrets. While any is withheld, this reads the stream twice. */
export async function* disclosedStream(
  log: EventLog,
  mask: Mask,
  stream: string,
  from = 0,
): AsyncGenerator<DisclosedEvent> {
  const isTouched = await holdsSecret(log, mask, stream);
  const events = new EventMask(mask);
  // A delta is masked by those before it.
  for await (const event of log.read(stream, { from: mask.isEmpty ? from : 0 })) {
    const masked = events.dataOf(event);
    if (event.revision < from) continue;
    const data = isTouched ? withoutTraces(event, masked) : masked;
    const { salt, ...unsalted } = event.metadata;
    yield data === event.data
      ? { ...event, withheld: false }
      : { ...event, data, metadata: unsalted, withheld: true };
  }
}

/** Whether the stream, or a blob that it refers to, holds a secret. */
export async function holdsSecret(log: EventLog, mask: Mask, stream: string): Promise<boolean> {
  if (mask.isEmpty) return false;
  if (stream.startsWith(BLOB_PREFIX)) return blobHoldsSecret(log, mask, stream);
  const events = new EventMask(mask);
  for await (const event of log.read(stream)) {
    if (events.dataOf(event) !== event.data) return true;
    const whole = isEdit(event.data) && (await withWholeText(log, event));
    if (whole && events.dataOf(whole) !== whole.data) return true;
    for (const blob of blobsOf(event)) if (await blobHoldsSecret(log, mask, BLOB_PREFIX + blob)) return true;
  }
  return false;
}

/** Unsalted digests of the text around a secret would let a reader test guesses at it. */
export function withoutDigests<Value>(value: Value, blank = WITHHELD): Value {
  let blanked = 0;
  const json = JSON.stringify(value, (key, item: unknown) => {
    if (!/digest$/i.test(key) || typeof item !== 'string' || !DIGEST.test(item)) return item;
    blanked += 1;
    return blank;
  });
  return blanked > 0 ? (JSON.parse(json) as Value) : value;
}

function withoutTraces({ stream }: StoredEvent, data: object): object {
  if (stream.startsWith(BLOB_PREFIX)) return { ...data, base64: WITHHELD };
  return withoutDigests(isEdit(data) ? withText(data, WITHHELD) : data);
}

/** A draft's save that holds only what changed, which may be any part of a secret. */
function isEdit({ command }: KnownFields): boolean {
  return typeof command?.text === 'object' && command.text.pieces !== undefined;
}

async function withWholeText(log: EventLog, event: StoredEvent): Promise<StoredEvent> {
  const { command } = event.data as KnownFields;
  return { ...event, data: withText(event.data, await readText(new BlobStore(log), command?.text ?? '')) };
}

function withText(data: KnownFields, text: string): object {
  return { ...data, command: { ...data.command, text } };
}

async function blobHoldsSecret(log: EventLog, mask: Mask, stream: string): Promise<boolean> {
  let [lastOffset, wasWrittenAgain] = [-1, false];
  // The content leaves out chunks that were written again, which the stream still has. If none was, the two are the same.
  async function* allChunks(): AsyncGenerator<Buffer> {
    for await (const { data } of log.read(stream)) {
      const { offset, base64 } = data as { offset: number; base64: string };
      wasWrittenAgain ||= offset <= lastOffset;
      lastOffset = offset;
      yield Buffer.from(base64, 'base64');
    }
  }
  let found = 0;
  const isFoundIn = async (chunks: AsyncIterable<Buffer>): Promise<boolean> => {
    const masked = maskBytes(mask, chunks, () => (found += 1));
    while (!(await masked.next()).done) if (found > 0) return true;
    return false;
  };
  const [blobs, blob] = [new BlobStore(log), stream.slice(BLOB_PREFIX.length)];
  // What cannot be unpacked, such as half an upload, cannot be cleared either.
  if (blob.endsWith(GZIPPED))
    return isFoundIn(createGunzip().end(await blobs.readWhole(blob))).catch(() => true);
  return (await isFoundIn(allChunks())) || (wasWrittenAgain && isFoundIn(blobs.read(blob)));
}

export function blobsOf({ type, data }: StoredEvent): string[] {
  const { upload } = data as KnownFields;
  if (type === 'upload-begun' && upload) return [upload];
  return Array.from(JSON.stringify(data).matchAll(/"blob":"([\w.:-]+)"/g), ([, blob]) => blob ?? '');
}

/** Masks the events of one stream in order, remembering how each open message's text ends. */
export class EventMask {
  private readonly tails = new Map<string, Map<number, string>>();

  constructor(private readonly mask: Mask) {}

  dataOf({ type, data }: StoredEvent): object {
    // Whether or not it is in force, and before this server has heard of it.
    if (type === 'secret-withheld') return { ...this.mask.value(data), secret: WITHHELD };
    if (this.mask.isEmpty) return data;
    const { message = '', block = 0, text = '', mode, lastPart } = data as KnownFields;
    if (type === 'message-ended' && lastPart) this.tails.delete(message);
    if (type !== 'text-streamed' && type !== 'tool-output-streamed') return this.mask.messages(data);

    const tails = this.tails.get(message) ?? new Map<number, string>();
    const before = mode === 'replace' ? '' : (tails.get(block) ?? '');
    this.tails.set(message, tails.set(block, (before + text).slice(-this.mask.longestForm)));
    const masked = this.mask.delta(text, [before]);
    return this.mask.value(masked === text ? data : { ...data, text: masked });
  }
}

/** Mask the text first: a few characters of a secret are not found. */
export function shortened(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${splitText(text, maxLength)[0] ?? ''}…`;
}
