import type {
  BlobChunk,
  ContinueRequest,
  ImportBatch,
  ImportOutline,
  ImportProgress,
  ImportSource,
} from '../../contracts/imports.js';
import type { CatalogueItem } from '../../contracts/index.js';
import { callForJson } from '../http/transport.js';
import type { ClientOptions } from '../options.js';

/** The routes for imported histories. A client has them as `client.imports`. */
export class ImportsApi {
  constructor(private readonly options: ClientOptions) {}

  /** For a history that you have imported before, this only says how far that came. */
  begin(source: ImportSource): Promise<ImportProgress> {
    return this.post(['imports'], source);
  }

  async storeChunk(conversation: string, blob: string, chunk: BlobChunk): Promise<void> {
    await this.post(['imports', conversation, 'blobs', blob], chunk);
  }

  /** Takes the batch, or its JSON in UTF-8. */
  addBatch(conversation: string, batch: ImportBatch | Uint8Array): Promise<ImportProgress> {
    return this.post(['imports', conversation, 'batches'], batch);
  }

  outline(conversation: string): Promise<ImportOutline> {
    return callForJson(this.options, { path: ['conversations', conversation, 'outline'] });
  }

  /** Resolves once the harness is ready, or has failed. */
  continue(conversation: string, request: ContinueRequest): Promise<CatalogueItem> {
    return this.post(['conversations', conversation, 'continuation'], request);
  }

  private post<Answer>(path: string[], body: object): Promise<Answer> {
    return callForJson(this.options, { method: 'POST', path, body });
  }
}
