import { createHash, randomBytes } from 'node:crypto';
import { lstat, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { DecklogError, type Attachment, type HostServer, type PolicyVerdict } from '../../contracts/index.js';
import type { NativePrompt } from '../harnesses/adapter.js';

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
