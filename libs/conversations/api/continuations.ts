import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { Injectable } from '@nestjs/common';
import { readJsonLines, withGapsFilled } from '../../agent-host/index.js';
import type { Caller } from '../../api/index.js';
import { sha256 } from '../../contracts/digest.js';
import { GZIPPED, type ContinueRequest, type CopiedRow } from '../../contracts/imports.js';
import { DecklogError, isolationFor, MAX_MESSAGE_BYTES, type Attachment } from '../../contracts/index.js';
import { BlobStore, type Metadata } from '../../event-sourcing/index.js';
import { Placements } from '../../hosts/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import {
  continueImport,
  importBlob,
  importProgress,
  requireContinuable,
} from '../domain/lifecycle/imports.js';
import { ChatFeed } from '../projections/chat-feed.js';
import { Conversations } from '../projections/conversations.js';
import type { ImportStretch } from '../projections/tables/import-tables.js';

/** Makes an import live. The host is given one branch of the native copy, as it is given an attachment. */
@Injectable()
export class Continuations {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly feed: ChatFeed,
    private readonly placements: Placements,
    private readonly blobs: BlobStore,
  ) {}

  async begin(
    caller: Caller,
    id: string,
    { seat, workspace, branch: named, ...asked }: ContinueRequest,
  ): Promise<void> {
    const placement = await this.placements.require(caller, seat, workspace);
    const conversation = this.conversations.ownedBy(caller, id);
    const isolation = isolationFor(placement.workspace, asked);
    requireContinuable(conversation, placement);
    const taken = importProgress(conversation);
    const branch = named ?? conversation.binding.branch;
    const lineage = this.feed.imports.lineage(conversation, branch);
    const lastPlace = this.feed.imports.branch(id, branch)?.lastPlace;
    if (lastPlace === undefined)
      throw new DecklogError('refused', `The branch ${branch} has no entries.`, 'Name another.');

    const history = await this.store(id, this.rowsOf(id, lineage), caller.metadata);
    await this.placements.withRoom(placement, id, () =>
      this.commands.execute(id, caller.metadata, (current, context) =>
        continueImport(current, { placement, isolation, taken, branch, lastPlace, history }, context),
      ),
    );
  }

  private async *rowsOf(id: string, lineage: ImportStretch[]): AsyncGenerator<string> {
    const lastPlaces = new Map(lineage.map(({ branch, throughPlace }) => [branch, throughPlace]));
    for (const copy of this.feed.imports.copiesOf(id)) {
      const unpacked = createGunzip().end(await this.blobs.readWhole(copy));
      for await (const line of readJsonLines(unpacked)) {
        if (!('value' in line)) throw unusableCopy(`a line ${line.problem}`);
        const copied = line.value as CopiedRow;
        if (!(copied.place <= (lastPlaces.get(copied.branch) ?? -1))) continue;
        const row = withGapsFilled(copied, (place) => this.feed.importedResult(id, place));
        if (!row) throw unusableCopy('a tool result is missing');
        yield `${JSON.stringify(row)}\n`;
      }
    }
  }

  private async store(id: string, rows: AsyncIterable<string>, metadata: Metadata): Promise<Attachment> {
    const bytes = await pipeline(Readable.from(rows), createGzip(), boundedBytes).catch((error: unknown) => {
      throw (error as NodeJS.ErrnoException).code?.startsWith('Z_') ? unusableCopy('it is not gzip') : error;
    });
    const digest = sha256(bytes);
    const blob = importBlob(id, `history.${digest}${GZIPPED}`);
    await this.blobs.write(blob, 0, bytes, metadata);
    return {
      upload: blob,
      blob,
      filename: 'history.jsonl.gz',
      mimeType: 'application/gzip',
      size: bytes.length,
      digest,
    };
  }
}

async function boundedBytes(chunks: AsyncIterable<Buffer>): Promise<Buffer> {
  const taken: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > MAX_MESSAGE_BYTES) throw unusableCopy(`it is over ${MAX_MESSAGE_BYTES} bytes when packed`);
    taken.push(chunk);
  }
  return Buffer.concat(taken);
}

function unusableCopy(problem: string): DecklogError {
  return new DecklogError(
    'refused',
    `The native history cannot be continued: ${problem}.`,
    'Start a new conversation.',
  );
}
