import { sha256 } from '../../contracts/digest.js';
import type { ImportedEntry, ImportedFile } from '../../contracts/imports.js';
import { MAX_UPLOAD_BYTES, splitIntoParts, type WholeBlock } from '../../contracts/index.js';
import type { HistoryRow, PlacedMessage } from './history-reader.js';
import type { EmbeddedFile, Warn } from '../harnesses/history-format.js';

const MAX_REPLY_BYTES = 4 * 1024 * 1024;

export interface ExtractedFile extends ImportedFile {
  bytes: Buffer;
}

/** Gathers the rows of one reply, which a harness may write a block at a time. Any other row stands alone. */
export async function* inReplies(
  rows: AsyncIterable<HistoryRow>,
  /** The numbers of the rows at which an earlier import ended. What it has stored cannot grow. */
  breaks: number[],
): AsyncGenerator<HistoryRow[]> {
  let held: HistoryRow[] = [];
  let [count, bytes] = [0, 0];
  for await (const row of rows) {
    const last = held.at(-1);
    if (last && (!extendsReply(last, row) || breaks.includes(count) || bytes > MAX_REPLY_BYTES)) {
      yield held;
      [held, bytes] = [[], 0];
    }
    held.push(row);
    count += 1;
    bytes += row.copy.length;
  }
  if (held.length > 0) yield held;
}

/** The entries of one group from `inReplies`, and the files that they name. */
export function entriesOf(
  rows: HistoryRow[],
  warn: Warn,
): { entries: ImportedEntry[]; files: ExtractedFile[] } {
  const files: ExtractedFile[] = [];
  const entries = joined(rows).flatMap(({ place, after, branch, role, nativeEntry, createdAt, blocks }) => {
    const parts = splitIntoParts(
      blocks.map((block) => (block.type === 'file' ? extract(block, files, warn) : block)),
    );
    return parts.map((content, part) => {
      const lastPart = part === parts.length - 1;
      return { place, after, branch, role, nativeEntry, createdAt, part, lastPart, content };
    });
  });
  return { entries, files };
}

function extendsReply({ messages: before }: HistoryRow, { messages: next }: HistoryRow): boolean {
  const [last, first] = [before.at(-1), next[0]];
  return (
    last?.role === 'assistant' &&
    first?.role === 'assistant' &&
    first.extendsReply &&
    first.after === last.place
  );
}

function joined(rows: HistoryRow[]): PlacedMessage[] {
  const messages: PlacedMessage[] = [];
  for (const row of rows) {
    for (const [index, message] of row.messages.entries()) {
      const start = index === 0 ? messages.pop() : undefined;
      messages.push(
        start ? { ...start, place: message.place, blocks: [...start.blocks, ...message.blocks] } : message,
      );
    }
  }
  return messages;
}

function extract({ mimeType, base64 }: EmbeddedFile, files: ExtractedFile[], warn: Warn): WholeBlock {
  const bytes = Buffer.from(base64, 'base64');
  if (bytes.length === 0 || bytes.length > MAX_UPLOAD_BYTES) {
    warn(`An embedded file that is empty or over ${MAX_UPLOAD_BYTES} bytes is kept only in the native copy.`);
    return { type: 'text', text: `(${mimeType}, ${bytes.length} bytes, not shown)` };
  }
  const digest = sha256(bytes);
  files.push({ digest, mimeType, bytes });
  return { type: 'attachment', attachment: digest };
}
