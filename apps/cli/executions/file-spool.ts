import { randomUUID } from 'node:crypto';
import { ftruncateSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import type { Spool } from '../../../libs/client/index.js';

const BLOCK_SIZE = 64 * 1024;

/** A queue with its two ends in memory and its middle, if it has one, in a file. */
export class FileSpool implements Spool {
  length = 0;
  private oldest: string[] = [];
  private newest: string[] = [];
  private newestCharacters = 0;
  private file: number | undefined;
  private unreadBytes = 0;
  private readAt = 0;
  private partialEntry = '';
  private readonly decoder = new StringDecoder();
  private readonly block = Buffer.alloc(BLOCK_SIZE);

  push(entry: string): void {
    this.length += 1;
    this.newest.push(entry);
    this.newestCharacters += entry.length;
    if (this.newestCharacters < BLOCK_SIZE) return;
    const text = `${this.takeNewest().join('\n')}\n`;
    writeFileSync((this.file ??= openUnnamedFile()), text);
    this.unreadBytes += Buffer.byteLength(text);
  }

  peek(count: number): string[] {
    while (this.oldest.length < count && this.file !== undefined && this.unreadBytes > 0)
      this.readBlock(this.file);
    if (this.oldest.length < count) this.oldest.push(...this.takeNewest());
    return this.oldest.slice(0, count);
  }

  drop(count: number): void {
    this.length -= count;
    this.oldest = this.oldest.slice(count);
  }

  private takeNewest(): string[] {
    this.newestCharacters = 0;
    return this.newest.splice(0);
  }

  private readBlock(file: number): void {
    const bytes = readSync(file, this.block, 0, BLOCK_SIZE, this.readAt);
    const entries = (this.partialEntry + this.decoder.write(this.block.subarray(0, bytes))).split('\n');
    this.partialEntry = entries.pop() ?? '';
    this.oldest.push(...entries);
    this.readAt += bytes;
    this.unreadBytes -= bytes;
    if (this.unreadBytes > 0) return;
    ftruncateSync(file);
    this.readAt = 0;
  }
}

/** With no name, the file goes when this process does, however that ends. */
function openUnnamedFile(): number {
  const path = join(tmpdir(), `decklog-spool-${randomUUID()}`);
  const file = openSync(path, 'ax+', 0o600);
  unlinkSync(path);
  return file;
}
