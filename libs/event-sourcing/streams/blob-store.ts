import { buffer } from 'node:stream/consumers';
import { sha256Of } from '../../contracts/digest.js';
import {
  EMPTY_CHAIN,
  headAt,
  RevisionConflict,
  seal,
  type ChainHead,
  type EventLog,
} from '../../event-log/index.js';
import { streamName, type Metadata } from './decider.js';

const BLOBS = { category: 'blob' };
const CHUNK_BYTES = 512 * 1024;

interface Chunk {
  offset: number;
  base64: string;
}

/**
 * Content too large for an event, kept in chunks in a stream of its own. It is written before the event that
 * refers to it, so a crash can leave a chunk that nothing counts; a later chunk at the same offset replaces it.
 */
export class BlobStore {
  constructor(private readonly log: EventLog) {}

  async write(blob: string, start: number, bytes: Buffer, metadata: Metadata): Promise<void> {
    for (let from = 0; from < bytes.length; from += CHUNK_BYTES) {
      const base64 = bytes.toString('base64', from, from + CHUNK_BYTES);
      await this.append(streamName(BLOBS, blob), { base64, offset: start + from }, metadata);
    }
  }

  async *read(blob: string): AsyncGenerator<Buffer> {
    let held: Chunk | undefined;
    for await (const event of this.log.read(streamName(BLOBS, blob))) {
      const chunk = event.data as Chunk;
      // An earlier offset is a write that was started over, with the same content.
      if (held && chunk.offset < held.offset) continue;
      if (held && chunk.offset > held.offset) yield Buffer.from(held.base64, 'base64');
      held = chunk;
    }
    if (held) yield Buffer.from(held.base64, 'base64');
  }

  readWhole(blob: string): Promise<Buffer> {
    return buffer(this.read(blob));
  }

  digest(blob: string): Promise<string> {
    return sha256Of(this.read(blob));
  }

  private async append(stream: string, data: Chunk, metadata: Metadata): Promise<void> {
    const head = await this.headOf(stream);
    const payload = { type: 'chunk-stored', schemaVersion: 1, data };
    const { events } = seal(stream, head, [payload], { ...metadata, at: new Date().toISOString() });
    try {
      await this.log.append(stream, head.revision, events);
    } catch (error) {
      if (!(error instanceof RevisionConflict)) throw error;
      await this.append(stream, data, metadata);
    }
  }

  private async headOf(stream: string): Promise<ChainHead> {
    for await (const event of this.log.read(stream, { backwards: true, limit: 1 })) return headAt(event);
    return EMPTY_CHAIN;
  }
}
