import { buffer } from 'node:stream/consumers';
import { constants, createGzip } from 'node:zlib';
import type { ExtractedFile } from '../../../libs/agent-host/history/entries.js';
import type { HistoryRow } from '../../../libs/agent-host/history/history-reader.js';
import type { ImportsApi } from '../../../libs/client/http/conversations-api.js';
import { sha256 } from '../../../libs/contracts/digest.js';
import {
  BLOB_CHUNK_BYTES,
  GZIPPED,
  MAX_BATCH_ENTRIES,
  MAX_BATCH_FILES,
  type ImportBatch,
  type ImportedEntry,
  type ImportProgress,
} from '../../../libs/contracts/imports.js';
import { jsonList } from '../../../libs/event-log/serialised.js';

/** With its files and its envelope, a batch must fit one append to the log. */
const MAX_ENTRY_BYTES = 800 * 1024;
const PIECE_BYTES = 256 * 1024;
const MAX_HELD_BYTES = 4 * 1024 * 1024;

type Standing = Pick<ImportBatch, 'read' | 'branch' | 'title'>;

/** Fills the next batch while the server stores the last, and holds no more than those two. */
export class BatchSender {
  /** As JSON, which they are turned into only once. */
  private entries: Buffer[] = [];
  private entryBytes = 0;
  private files: ExtractedFile[] = [];
  private copy = new CopyPacker();
  private from: number;
  private readonly sentFiles = new Set<string>();
  private storing: Promise<ImportProgress>;

  constructor(
    private readonly api: ImportsApi,
    private readonly start: ImportProgress,
    private readonly standing: () => Standing,
  ) {
    this.from = start.entries;
    this.storing = Promise.resolve(start);
  }

  /** Call it before adding the entry that names the file. */
  async addFile(file: ExtractedFile): Promise<void> {
    if (this.sentFiles.has(file.digest)) return;
    if (this.files.length === MAX_BATCH_FILES) await this.send();
    this.sentFiles.add(file.digest);
    this.files.push(file);
  }

  async addEntry(entry: ImportedEntry): Promise<void> {
    const json = Buffer.from(JSON.stringify(entry));
    const bytes = json.length + 1;
    if (this.entryBytes + bytes > MAX_ENTRY_BYTES || this.entries.length === MAX_BATCH_ENTRIES)
      await this.send();
    this.entries.push(json);
    this.entryBytes += bytes;
  }

  /** Call it once all the entries of these rows are added: a later import goes on from where the copy ends. */
  async addCopy(rows: HistoryRow[]): Promise<void> {
    const isFull = this.isFullWith(rows);
    for (const { copy } of rows) this.copy.add(copy);
    if (isFull) await this.sendWithCopy();
  }

  isFullWith(rows: HistoryRow[]): boolean {
    return rows.reduce((bytes, { copy }) => bytes + copy.length, this.copy.bytes) > MAX_HELD_BYTES;
  }

  async finish(): Promise<ImportProgress> {
    const { title, branch } = this.standing();
    if (this.copy.bytes > 0) await this.sendWithCopy();
    const stored = await this.storing;
    if (stored.title === title && stored.branch === branch) return stored;
    await this.send();
    return this.storing;
  }

  private sendWithCopy(): Promise<void> {
    const packing = this.copy.end();
    this.copy = new CopyPacker();
    return this.send(packing);
  }

  private async send(packing?: Promise<Buffer>): Promise<void> {
    const { entries, files, from } = this;
    const batch = { epoch: this.start.epoch, from, ...this.standing() };
    [this.entries, this.entryBytes, this.files, this.from] = [[], 0, [], from + entries.length];
    await this.storing;
    this.storing = this.store(batch, entries, files, packing);
    // Whoever waits for it next hears of a failure.
    this.storing.catch(() => undefined);
  }

  private async store(
    batch: Omit<ImportBatch, 'entries' | 'files'>,
    entries: Buffer[],
    files: ExtractedFile[],
    packing?: Promise<Buffer>,
  ): Promise<ImportProgress> {
    for (const { digest, bytes } of files) await this.upload(digest, bytes);
    const packed = await packing;
    const copy = packed && sha256(packed);
    if (packed) await this.upload(`${copy}${GZIPPED}`, packed);
    const named = files.map(({ digest, mimeType }) => ({ digest, mimeType }));
    return this.api.addBatch(this.start.conversation, withEntries({ ...batch, files: named, copy }, entries));
  }

  private async upload(name: string, bytes: Buffer): Promise<void> {
    for (let offset = 0; offset < bytes.length; offset += BLOB_CHUNK_BYTES) {
      const base64 = bytes.toString('base64', offset, offset + BLOB_CHUNK_BYTES);
      await this.api.storeChunk(this.start.conversation, name, { offset, base64 });
    }
  }
}

function withEntries(batch: Omit<ImportBatch, 'entries'>, entries: Buffer[]): Buffer {
  const opening = Buffer.from(`${JSON.stringify(batch).slice(0, -1)},"entries":`);
  return Buffer.concat([opening, ...jsonList(entries), Buffer.from('}')]);
}

/** Gzips rows of the native copy on another thread as they come, so that the server need not wait for it at their end. */
export class CopyPacker {
  /** Before packing. */
  bytes = 0;
  private waiting: Buffer[] = [];
  private writtenBytes = 0;
  private readonly gzip = createGzip({ level: constants.Z_BEST_SPEED, chunkSize: PIECE_BYTES });
  private readonly packed = buffer(this.gzip);

  add(row: Buffer): void {
    this.waiting.push(row);
    this.bytes += row.length;
    if (this.bytes - this.writtenBytes < PIECE_BYTES) return;
    this.gzip.write(Buffer.concat(this.waiting.splice(0)));
    this.writtenBytes = this.bytes;
  }

  end(): Promise<Buffer> {
    this.gzip.end(Buffer.concat(this.waiting));
    return this.packed;
  }
}
