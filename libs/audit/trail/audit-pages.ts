import type { AuditEntry, AuditFilter, AuditPage } from '../../contracts/index.js';
import { readText, type StoredText } from '../../conversations/index.js';
import type { BlobStore } from '../../event-sourcing/index.js';
import type { Mask } from '../../withholding/index.js';
import { shortened } from '../shortened.js';
import type { EntryTable } from './entry-table.js';

/** The whole prompt has an entry of its own. */
const PROMPT_EXCERPT_LENGTH = 500;
const MAX_PAGE_CODE_UNITS = 1024 * 1024;

export interface AuditPaging {
  /** The position of the last entry of the page before. */
  cursor?: number;
  limit: number;
}

export async function readAuditPage(
  { entries, blobs, mask }: { entries: EntryTable; blobs: BlobStore; mask: Mask },
  filter: AuditFilter,
  { cursor = Number.MAX_SAFE_INTEGER, limit }: AuditPaging,
): Promise<AuditPage> {
  const shown = async (text: StoredText): Promise<string> => mask.text(await readText(blobs, text));
  const items: AuditEntry[] = [];
  let size = 0;
  let reached = cursor;
  for (const { position, ...entry } of entries.before(cursor, filter, limit + 1)) {
    if (items.length === limit || size > MAX_PAGE_CODE_UNITS) return { items, nextCursor: String(reached) };
    const detail = await shown(entry.detail);
    const prompt = entry.prompt === null ? null : shortened(await shown(entry.prompt), PROMPT_EXCERPT_LENGTH);
    items.push({ ...entry, detail, prompt });
    size += detail.length;
    reached = position;
  }
  return { items, nextCursor: null };
}
