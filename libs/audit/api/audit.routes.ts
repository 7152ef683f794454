import { Readable } from 'node:stream';
import { create as contentDisposition } from 'content-disposition';
import { Routes, type Caller, type Handlers } from '../../api/index.js';
import {
  AuditEntry,
  AuditPage,
  DecklogError,
  MAX_AUDIT_ENTRIES,
  type AuditFilter,
} from '../../contracts/index.js';
import { EventLog, NO_STREAM } from '../../event-log/index.js';
import { BlobStore, CursorHorizon } from '../../event-sourcing/index.js';
import { WithheldSecrets } from '../../withholding/index.js';
import { publicKeyOf } from '../export/checkpoint.js';
import { exportStream, lineOf } from '../export/export-stream.js';
import type { ReplayPoint } from '../replay/fold-until.js';
import { replayStream } from '../replay/replay-stream.js';
import { disclosedStream } from '../streams/disclosed-stream.js';
import { readAuditPage, type AuditPaging } from '../trail/audit-pages.js';
import { AuditTrail } from '../trail/audit-trail.js';
import { csvOf } from '../trail/csv.js';
import { AuditAccess, noSuchStream, requireTime } from './audit-access.js';
import { SigningKey } from './signing-key.js';

@Routes()
export class AuditRoutes {
  constructor(
    private readonly eventLog: EventLog,
    private readonly blobs: BlobStore,
    private readonly trail: AuditTrail,
    private readonly withheld: WithheldSecrets,
    private readonly horizon: CursorHorizon,
    private readonly access: AuditAccess,
    private readonly signingKey: SigningKey,
  ) {}

  readonly handlers: Handlers = {
    'GET audit/log': async ({ caller, query: { cursor: given, limit = 50, ...filter } }) => {
      const cursor = given === undefined ? undefined : this.horizon.fromClient(given);
      const { items, nextCursor } = await this.page(await this.admit(caller, filter), { cursor, limit });
      return { items, nextCursor: nextCursor && this.horizon.forClients(Number(nextCursor)) };
    },
    'GET audit/log.csv': async ({ caller, query, reply }) => {
      const rows = csvOf(this.pages(await this.admit(caller, query)));
      reply.header('content-disposition', 'attachment; filename="decklog-audit.csv"');
      return Readable.from(rows, { objectMode: false });
    },
    'GET audit/replay/:stream': async ({ caller, stream: name, query }) => {
      const point = pointOf(query.at);
      const stream = await this.access.resolve(name);
      await this.access.recordRead(caller, stream);
      return replayStream({ log: this.eventLog, mask: this.withheld.mask, stream, point });
    },
    'GET audit/export/:stream': async ({ caller, stream: name, reply }) => {
      const stream = await this.access.resolve(name);
      const key = this.signingKey.load();
      await this.access.recordRawRead(caller, stream, NO_STREAM);
      reply.header('content-disposition', contentDisposition(`${stream}.ndjson`));
      return ndjson(
        exportStream(disclosedStream(this.eventLog, this.withheld.mask, stream), caller.id, key),
        (line) => line,
      );
    },
    'GET audit/key': () => ({ publicKey: publicKeyOf(this.signingKey.load()) }),
    'GET streams/:name': async ({ caller, name, query: { after = NO_STREAM } }) => {
      if (!(await this.access.exists(name))) throw noSuchStream();
      await this.access.recordRawRead(caller, name, after);
      return ndjson(disclosedStream(this.eventLog, this.withheld.mask, name, after + 1), lineOf);
    },
  };

  private async admit(caller: Caller, filter: AuditFilter): Promise<AuditFilter> {
    this.trail.status.requireCaughtUp();
    const since = filter.since && requireTime('since', filter.since).toISOString();
    const until = filter.until && requireTime('until', filter.until).toISOString();
    if (since && until && since > until)
      throw new DecklogError('invalid_input', 'since must not be after until.');
    const stream = filter.stream && (await this.access.resolve(filter.stream));
    await this.access.recordRead(caller, null);
    return { ...filter, stream, since, until };
  }

  private page(filter: AuditFilter, paging: AuditPaging): Promise<AuditPage> {
    return readAuditPage(
      { entries: this.trail.entries, blobs: this.blobs, mask: this.withheld.mask },
      filter,
      paging,
    );
  }

  private async *pages(filter: AuditFilter): AsyncGenerator<AuditEntry[]> {
    for (let cursor: number | undefined; ;) {
      const { items, nextCursor } = await this.page(filter, { cursor, limit: MAX_AUDIT_ENTRIES });
      yield this.withheld.mask.value(items);
      if (nextCursor === null) return;
      cursor = Number(nextCursor);
    }
  }
}

function pointOf(at: string | undefined): ReplayPoint {
  if (at === undefined) return {};
  return /^\d+$/.test(at)
    ? { revision: Number(at) }
    : { time: requireTime('at, unless it is a revision,', at).getTime() };
}

function ndjson<Item>(items: AsyncIterable<Item>, lineOf: (item: Item) => unknown): Readable {
  async function* lines(): AsyncGenerator<string> {
    for await (const item of items) yield `${JSON.stringify(lineOf(item))}\n`;
  }
  return Readable.from(lines(), { objectMode: false });
}
