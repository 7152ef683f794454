import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { lstat, mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import {
  DecklogError,
  type Attachment,
  type Harness,
  type HostServer,
  type PolicyVerdict,
} from '../../contracts/index.js';
import type { NativePrompt } from '../harnesses/adapter.js';
import type { Fields } from '../harnesses/history-format.js';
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
    const path = join(
      folder,
      `${randomBytes(6).toString('hex')}-${filename.replaceAll(/[^\w.-]/g, '_').slice(-80)}`,
    );
    // `wx` refuses whatever is there already, so a link that the agent planted is never followed.
    await writeFile(path, bytes, { flag: 'wx', mode: 0o444 });
    notes.push(`The attached file ${JSON.stringify(filename)} is at ${path}`);
  }
  return { text: [text, ...notes].filter(Boolean).join('\n\n'), images };
}

export async function* verified(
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

/** Reading what a person has attached needs no approval, although it lies outside the workspace. */
export async function judgeAttachmentRead(
  folder: string,
  tool: string,
  input: unknown,
): Promise<PolicyVerdict | null> {
  const named = input as { path?: unknown; file_path?: unknown } | null;
  const path = tool === 'read' ? named?.path : tool === 'Read' ? named?.file_path : null;
  if (typeof path !== 'string' || path !== join(folder, basename(path))) return null;
  const file = await lstat(path).catch(() => null);
  return file?.isFile() ? { allow: true, rule: 'attachment' } : null;
}

/** Where an imported history is to go on, which is not where it was written. */
export interface NewHome {
  harness: Harness;
  nativeSession: string;
  workspace: string;
}

/** Rows of other types hold settings, such as a permission mode, and those are the seat's to decide. */
const ADOPTED: Record<Harness, string[]> = {
  pi: ['message', 'compaction', 'branch_summary', 'custom', 'custom_message', 'context_edit'],
  'claude-code': ['user', 'assistant', 'system', 'attachment'],
};

/** Writes an imported history as a session file, in a folder that no agent has had yet. */
export async function adoptHistory(
  history: Attachment,
  server: Pick<HostServer, 'readAttachment'>,
  file: string,
  home: NewHome,
): Promise<void> {
  const packed = await buffer(verified(history, server.readAttachment(history)));
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(file, sessionLines(createGunzip().end(packed), home), { flag: 'wx', mode: 0o600 });
}

/**
 * Turns the copied rows of one branch into the lines of a session of this host. They are linked one after
 * another, so the harness finds its way to the start even where the original had lost a parent.
 */
async function* sessionLines(
  copiedRows: AsyncIterable<Uint8Array>,
  { harness, nativeSession, workspace: cwd }: NewHome,
): AsyncGenerator<string> {
  const lineOf = (row: Fields): string => `${JSON.stringify(row, wellFormed)}\n`;
  if (harness === 'pi')
    yield lineOf({
      type: 'session',
      version: 3,
      id: nativeSession,
      timestamp: new Date().toISOString(),
      cwd,
    });

  const used = new Set<unknown>([undefined]);
  let previous: unknown = null;
  for await (const line of readJsonLines(copiedRows)) {
    const row = 'value' in line ? (line.value as Fields) : {};
    if (!ADOPTED[harness].includes(row.type as string)) continue;
    const own = harness === 'pi' ? row.id : row.uuid;
    const id = used.has(own) ? randomUUID() : own;
    used.add(id);
    const parentUuid = row.subtype === 'compact_boundary' ? null : previous;
    yield harness === 'pi'
      ? lineOf({ ...row, id, parentId: previous })
      : lineOf({ parentUuid, isSidechain: false, ...row, uuid: id, cwd, sessionId: nativeSession });
    previous = id;
  }
}

/** Model APIs refuse a lone surrogate, and a harness would keep sending it with every later prompt. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? value.toWellFormed() : value;
}
