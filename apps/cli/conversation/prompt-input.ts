import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import mime from 'mime';
import type { FileToUpload, Session, Upload } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';

export const FILE_FLAG = [
  '--file <path>',
  'attach a file; repeatable',
  (path: string, earlier: string[] = []) => [...earlier, path],
] as const;

/** A lone `-` stands for stdin. */
export async function promptText(words: string[]): Promise<string> {
  const text = words.length === 1 && words[0] === '-' ? await readText(process.stdin) : words.join(' ');
  return text.replaceAll('\r\n', '\n').trimEnd();
}

/** All are read before any is uploaded, so that a wrong path leaves nothing behind. */
export async function uploadFiles(session: Session, paths: string[]): Promise<Upload[]> {
  const { attachments = Infinity, fileBytes = Infinity } = session.state.view?.limits ?? {};
  if (paths.length > attachments)
    throw new DecklogError('invalid_input', `A prompt can have at most ${attachments} attachments.`);
  const files = await Promise.all(paths.map((path) => readAttachment(path, fileBytes)));
  return Promise.all(files.map((file) => session.upload(file)));
}

async function readAttachment(path: string, maxBytes: number): Promise<FileToUpload> {
  try {
    const { size } = await stat(path);
    if (size > maxBytes) throw new Error(`it has ${size} bytes, and the limit is ${maxBytes}.`);
    const bytes = await readFile(path);
    if (bytes.length === 0) throw new Error('it is empty.');
    return { filename: basename(path), mimeType: mime.getType(path) ?? 'application/octet-stream', bytes };
  } catch (error) {
    throw new DecklogError('invalid_input', `${path} cannot be attached: ${(error as Error).message}`);
  }
}
