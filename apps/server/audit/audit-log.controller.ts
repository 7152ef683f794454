import { Readable } from 'node:stream';
import { Controller, Get, Query, StreamableFile } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { csvOf, readAuditPage, type AuditPaging } from '../../../libs/audit/index.js';
import {
  AUDIT_ACTIONS,
  AuditPage,
  DecklogError,
  MAX_AUDIT_ENTRIES,
  type AuditAction,
  type AuditEntry,
  type AuditFilter,
} from '../../../libs/contracts/index.js';
import { BlobStore } from '../../../libs/event-sourcing/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { ChoiceField, IntegerParameter, TextField } from '../http/field-rules.js';
import { ADMINS, Route } from '../http/route.js';
import { ReadModels } from '../storage/read-models.js';
import { AuditAccess } from './audit-access.js';
import { requireTime } from './require-time.js';

class FilterQuery implements AuditFilter {
  @TextField(1, 200, { optional: true }) actor?: string;
  @TextField(1, 200, { optional: true }) workspace?: string;
  @ChoiceField(AUDIT_ACTIONS, { optional: true }) action?: AuditAction;
  @TextField(1, 300, { optional: true }) stream?: string;
  @TextField(1, 64, { optional: true }) since?: string;
  @TextField(1, 64, { optional: true }) until?: string;
}

class PageQuery extends FilterQuery {
  @IntegerParameter(0, Number.MAX_SAFE_INTEGER) cursor?: number;
  @IntegerParameter(1, MAX_AUDIT_ENTRIES) limit = 50;
}

@ApiTags('Audit')
@Controller('api/v1/audit')
export class AuditLogController {
  constructor(
    private readonly readModels: ReadModels,
    private readonly blobs: BlobStore,
    private readonly access: AuditAccess,
  ) {}

  @Get('log')
  @Route(ADMINS, 'List who did what, newest first. The read is itself logged', AuditPage)
  async list(@CalledBy() caller: Caller, @Query() query: PageQuery): Promise<AuditPage> {
    const { horizon } = this.readModels;
    const cursor = query.cursor === undefined ? undefined : horizon.fromClient(query.cursor);
    const { items, nextCursor } = await this.page(await this.admit(caller, query), {
      cursor,
      limit: query.limit,
    });
    return { items, nextCursor: nextCursor && horizon.forClients(Number(nextCursor)) };
  }

  @Get('log.csv')
  @Route(ADMINS, 'Download every entry that matches, as CSV that is safe to open in a spreadsheet')
  async download(@CalledBy() caller: Caller, @Query() query: FilterQuery): Promise<StreamableFile> {
    const rows = csvOf(this.pages(await this.admit(caller, query)));
    return new StreamableFile(Readable.from(rows, { objectMode: false }), {
      type: 'text/csv; charset=utf-8',
      disposition: 'attachment; filename="decklog-audit.csv"',
    });
  }

  private async admit(caller: Caller, query: FilterQuery): Promise<AuditFilter> {
    const { actor, workspace, action } = query;
    const since = query.since && requireTime('since', query.since).toISOString();
    const until = query.until && requireTime('until', query.until).toISOString();
    if (since && until && since > until)
      throw new DecklogError('invalid_input', 'since must not be after until.');
    const stream = query.stream && (await this.access.resolve(query.stream));
    await this.access.recordRead(caller, null);
    return { actor, workspace, action, stream, since, until };
  }

  private page(filter: AuditFilter, paging: AuditPaging): Promise<AuditPage> {
    const { audit, withheld } = this.readModels;
    return readAuditPage({ entries: audit.entries, blobs: this.blobs, mask: withheld.mask }, filter, paging);
  }

  private async *pages(filter: AuditFilter): AsyncGenerator<AuditEntry[]> {
    for (let cursor: number | undefined; ;) {
      const { items, nextCursor } = await this.page(filter, { cursor, limit: MAX_AUDIT_ENTRIES });
      yield this.readModels.withheld.mask.value(items);
      if (nextCursor === null) return;
      cursor = Number(nextCursor);
    }
  }
}
