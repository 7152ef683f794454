import { Injectable } from '@nestjs/common';
import { stringify } from 'csv-stringify/sync';
import {
  MAX_AUDIT_ENTRIES,
  type AuditEntry,
  type AuditFeed,
  type AuditFilter,
  type AuditPage,
} from '../../contracts/index.js';
import { readText, type StoredText } from '../../conversations/index.js';
import type { Position } from '../../event-log/index.js';
import { BlobStore, CursorHorizon } from '../../event-sourcing/index.js';
import { Subjects } from '../../inbox/index.js';
import { WithheldSecrets } from '../../withholding/index.js';
import { AuditTrail, type HeldEntry } from '../projections/audit-trail.js';
import { shortened } from '../disclosed-stream.js';

/** The whole prompt has an entry of its own. */
const PROMPT_EXCERPT_LENGTH = 500;
const MAX_PAGE_CODE_UNITS = 1024 * 1024;
/** Excel holds 32,767. It spills a longer cell into the next row, where the rest could begin with a formula. */
const MAX_CELL_LENGTH = 32_000;
const COLUMNS = 'at actor action workspace detail rule outcome promptedBy prompt stream revision title'.split(
  ' ',
);

/** Reads the audit log as it is shown: with its long texts whole, and without the withheld secrets. */
@Injectable()
export class AuditPages {
  constructor(
    private readonly trail: AuditTrail,
    private readonly blobs: BlobStore,
    private readonly withheld: WithheldSecrets,
    private readonly subjects: Subjects,
    private readonly horizon: CursorHorizon,
  ) {}

  /** The cursor is the position of the last entry of the page before. */
  async read(filter: AuditFilter, limit: number, cursor = Number.MAX_SAFE_INTEGER): Promise<AuditPage> {
    const held = this.trail.before(cursor, filter, limit + 1);
    const items = await this.shown(held.slice(0, limit));
    return {
      items,
      nextCursor: items.length < held.length ? String(held[items.length - 1]?.position) : null,
    };
  }

  /** Oldest first. A cursor is a position in the log, so a restart or a rebuild leaves it good. */
  async feed(filter: AuditFilter, after: Position): Promise<AuditFeed> {
    const end = Math.max(this.trail.lastPosition, after);
    const held = this.trail.after(after, filter, MAX_AUDIT_ENTRIES + 1);
    const items = (await this.shown(held.slice(0, MAX_AUDIT_ENTRIES))).map((entry, index) => ({
      ...entry,
      cursor: this.horizon.forClients((held[index] as HeldEntry).position),
    }));
    const last = items.length < held.length ? items.at(-1) : undefined;
    return { items, nextCursor: last?.cursor ?? this.horizon.forClients(end) };
  }

  /** As many as fit a page. */
  private async shown(held: HeldEntry[]): Promise<AuditEntry[]> {
    const whole = async (text: StoredText): Promise<string> =>
      this.withheld.mask.text(await readText(this.blobs, text));
    const items: AuditEntry[] = [];
    let size = 0;
    for (const { position, ...entry } of held) {
      if (size > MAX_PAGE_CODE_UNITS) break;
      const detail = await whole(entry.detail);
      const prompt =
        entry.prompt === null ? null : shortened(await whole(entry.prompt), PROMPT_EXCERPT_LENGTH);
      items.push({ ...entry, detail, prompt, title: this.subjects.titleOf(entry.stream) ?? null });
      size += detail.length;
    }
    return items;
  }

  /** RFC 4180, with the byte order mark by which Excel knows UTF-8. No cell is taken for a formula. */
  async *csv(filter: AuditFilter): AsyncGenerator<string> {
    yield stringify([COLUMNS], { bom: true, record_delimiter: 'windows' });
    for (let cursor: number | undefined; ;) {
      const { items, nextCursor } = await this.read(filter, MAX_AUDIT_ENTRIES, cursor);
      yield stringify(this.withheld.mask.value(items), {
        columns: COLUMNS,
        record_delimiter: 'windows',
        quoted_string: true,
        escape_formulas: true,
        cast: { string: (text) => shortened(text, MAX_CELL_LENGTH) },
      });
      if (nextCursor === null) return;
      cursor = Number(nextCursor);
    }
  }
}
