import { buffer } from 'node:stream/consumers';
import { constants, createGzip } from 'node:zlib';

const PIECE_BYTES = 256 * 1024;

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
