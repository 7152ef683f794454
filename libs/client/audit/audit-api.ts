import type {
  AuditFilter,
  AuditKey,
  AuditPage,
  ExportedEvent,
  NewWithholding,
  Replay,
  SignedCheckpoint,
  Withholding,
} from '../../contracts/index.js';
import { jsonLines } from '../http/json-lines.js';
import { call, callForJson, unreachable } from '../http/transport.js';
import type { ClientOptions } from '../options.js';

/** The routes for admins who hide secrets and examine the log. A client has them as `client.audit`. */
export class AuditApi {
  constructor(private readonly options: ClientOptions) {}

  /** Newest first. */
  listEntries(query: AuditFilter & { limit?: number; cursor?: string | null } = {}): Promise<AuditPage> {
    return callForJson(this.options, { path: ['audit', 'log'], query: { ...query } });
  }

  /** Every entry that matches, in pieces of text. The first begins with a byte order mark. */
  async *entriesAsCsv(filter: AuditFilter = {}): AsyncGenerator<string> {
    const { body } = await call(this.options, { path: ['audit', 'log.csv'], query: { ...filter } });
    yield* this.unbroken(body?.pipeThrough(new TextDecoderStream('utf-8', { ignoreBOM: true })) ?? []);
  }

  /** `at` is a revision or an RFC 3339 time. Without it, the stream's end. */
  replay(stream: string, at?: number | string): Promise<Replay> {
    return callForJson(this.options, { path: ['audit', 'replay', stream], query: { at } });
  }

  async *exportStream(stream: string): AsyncGenerator<ExportedEvent | SignedCheckpoint> {
    const response = await call(this.options, { path: ['audit', 'export', stream] });
    yield* this.unbroken(jsonLines<ExportedEvent | SignedCheckpoint>(response));
  }

  getKey(): Promise<AuditKey> {
    return callForJson(this.options, { path: ['audit', 'key'] });
  }

  /** Withholding a secret again gives the first withholding. */
  withhold(secret: string, reason?: string): Promise<NewWithholding> {
    return callForJson(this.options, { method: 'POST', path: ['withholdings'], body: { secret, reason } });
  }

  async listWithholdings(): Promise<Withholding[]> {
    return (await callForJson<{ items: Withholding[] }>(this.options, { path: ['withholdings'] })).items;
  }

  liftWithholding(id: string): Promise<Withholding> {
    return callForJson(this.options, { method: 'DELETE', path: ['withholdings', id] });
  }

  private async *unbroken<Piece>(pieces: AsyncIterable<Piece> | Piece[]): AsyncGenerator<Piece> {
    try {
      yield* pieces;
    } catch (cause) {
      throw unreachable(this.options, cause);
    }
  }
}
