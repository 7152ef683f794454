import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import { DecklogError, type Attachment, type HostServer } from '../../contracts/index.js';
import type { NativePrompt } from '../harnesses/driver.js';
import type { Fields, HistoryFormat, NewHome } from '../harnesses/history-format.js';
import { readJsonLines } from '../json-lines.js';

/** The kinds that models take. These are delivered as files too, since a harness may shrink one or leave it out. */
const IMAGE_TYPES = new Set(['image/png', 'image/jpeg', 'image/gif', 'image/webp']);

/** Fetches a prompt's attachments, and returns the prompt as the model is to see it. */
export async function withAttachments(
  { text, attachments }: { text: string; attachments: Attachment[] },
  server: Pick<HostServer, 'readAttachment'>,
  folder: string,
  signal: AbortSignal,
): Promise<Pick<NativePrompt, 'text' | 'images'>> {
  const images: NativePrompt['images'] = [];
  const notes: string[] = [];
  for (const attachment of attachments) {
    const { filename, mimeType } = attachment;
    const bytes = await buffer(verified(attachment, server.readAttachment(attachment), signal));
    if (IMAGE_TYPES.has(mimeType)) images.push({ mimeType, base64: bytes.toString('base64') });
    const safeName = filename.replaceAll(/[^\w.-]/g, '_').slice(-80);
    const path = join(folder, `${randomBytes(6).toString('hex')}-${safeName}`);
    // `wx` refuses whatever is there already, so a link that the agent planted is never followed.
    await writeFile(path, bytes, { flag: 'wx', mode: 0o444 });
    notes.push(`The attached file ${JSON.stringify(filename)} is at ${path}`);
  }
  return { text: [text, ...notes].filter(Boolean).join('\n\n'), images };
}

async function* verified(
  { filename, size, digest }: Attachment,
  chunks: AsyncIterable<Uint8Array>,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  const hash = createHash('sha256');
  let received = 0;
  for await (const chunk of chunks) {
    signal?.throwIfAborted();
    received += chunk.length;
    if (received > size) break;
    hash.update(chunk);
    yield chunk;
  }
  if (received === size && hash.digest('hex') === digest) return;
  const problem = `The attachment ${JSON.stringify(filename)} does not have the size and digest that were declared.`;
  throw new DecklogError('invalid_input', problem, 'Upload it again.');
}

/** Writes an imported history as a session file, in a folder that no agent has had yet. */
export async function adoptHistory(
  history: Attachment,
  server: Pick<HostServer, 'readAttachment'>,
  folder: string,
  format: HistoryFormat,
  home: NewHome,
): Promise<void> {
  const file = join(folder, format.sessionFile(home.nativeSession));
  const packed = await buffer(verified(history, server.readAttachment(history)));
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  const lines = sessionLines(createGunzip().end(packed), format, home);
  await writeFile(file, lines, { flag: 'wx', mode: 0o600 });
}

/**
 * Turns the copied rows of one branch into the lines of a session of this host. They are linked one after
 * another, so the harness finds its way to the start even where the original had lost a parent.
 */
async function* sessionLines(
  copiedRows: AsyncIterable<Uint8Array>,
  { adoption }: HistoryFormat,
  home: NewHome,
): AsyncGenerator<string> {
  const lineOf = (row: Fields): string => `${JSON.stringify(row, wellFormed)}\n`;
  if (adoption.header) yield lineOf(adoption.header(home));
  const used = new Set<unknown>([undefined]);
  let previous: unknown = null;
  for await (const line of readJsonLines(copiedRows)) {
    const row = 'value' in line ? (line.value as Fields) : {};
    if (!adoption.types.includes(row.type as string)) continue;
    const id = used.has(row[adoption.idKey]) ? randomUUID() : row[adoption.idKey];
    used.add(id);
    yield lineOf(adoption.link({ ...row, [adoption.idKey]: id }, previous, home));
    previous = id;
  }
}

/** Model APIs refuse a lone surrogate, and a harness would keep sending it with every later prompt. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? value.toWellFormed() : value;
}
