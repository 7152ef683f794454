import { createReadStream } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { ADAPTERS } from '../../../libs/agent-host/harnesses/adapters.js';
import { HistoryReader } from '../../../libs/agent-host/history/history-reader.js';
import type { Warning } from '../../../libs/agent-host/history/records.js';
import { survey, type Survey } from '../../../libs/agent-host/history/survey.js';
import type { ImportsApi } from '../../../libs/client/http/http-api.js';
import { sha256 } from '../../../libs/contracts/digest.js';
import { DecklogError, type ErrorCode } from '../../../libs/contracts/errors.js';
import type { FoundFile } from './find-histories.js';
import { sendHistory, type Sent } from './send-history.js';

const TITLES = Object.values(ADAPTERS).map(({ title }) => title);
/** Requests to the server move on only between two reads. */
const READ_BYTES = 64 * 1024;
/** The next file would fare no better. */
const FATAL: ErrorCode[] = ['unavailable', 'unauthenticated', 'forbidden'];

export interface FileOutcome extends Omit<Sent, 'conversation'> {
  file: string;
  /** Null if the file was not imported. Its first warning then says why. */
  conversation: string | null;
  hasFailed: boolean;
}

export type OnProgress = (readBytes: number, size: number) => void;

/** Imports the files of one command. */
export class FileImporter {
  /** The file that each session came from. */
  private readonly sessions = new Map<string, string>();

  constructor(private readonly api: ImportsApi) {}

  async import({ file, isNamed }: FoundFile, onProgress: OnProgress): Promise<FileOutcome> {
    const skipped = (message: string, hasFailed: boolean): FileOutcome => ({
      file,
      conversation: null,
      entries: 0,
      added: 0,
      warnings: [{ line: null, message }],
      hasFailed,
    });
    try {
      const stats = await stat(file);
      if (!stats.isFile())
        return skipped('It is neither a regular file nor a folder that can be listed.', true);
      const found = await survey(file, createReadStream(file));
      if (!found)
        return skipped(`It is not a ${TITLES.join(' or ')} history, which is JSON Lines in UTF-8.`, isNamed);
      if (found.isEmpty) {
        const outcome = skipped('It holds no messages.', false);
        return { ...outcome, warnings: [...outcome.warnings, ...(await warningsIn(file, found))] };
      }

      const twin = await this.claim(file, found);
      const sent = await sendHistory(this.api, found, () =>
        chunksOf(file, (read) => onProgress(read, stats.size)),
      );
      if (twin)
        sent.warnings.unshift({
          line: null,
          message: `It has the session id of ${twin}, and is imported apart from it.`,
        });
      return { file, ...sent, hasFailed: false };
    } catch (error) {
      const isOfThisFile =
        error instanceof DecklogError
          ? !FATAL.includes(error.code)
          : error instanceof Error && 'syscall' in error;
      if (!isOfThisFile) throw error;
      return skipped((error as Error).message, true);
    }
  }

  /** Two files with one session id would each take the other for a rewrite. The later is told apart by its path. */
  private async claim(file: string, { source }: Survey): Promise<string | undefined> {
    const key = `${source.harness} ${source.session}`;
    const twin = this.sessions.get(key);
    if (twin === undefined) this.sessions.set(key, file);
    else source.session = sha256(`${key} ${await realpath(file)}`);
    return twin;
  }
}

async function warningsIn(file: string, found: Survey): Promise<Warning[]> {
  const reader = new HistoryReader(found);
  await finished(Readable.from(reader.rows(createReadStream(file))).resume());
  return reader.warnings.list();
}

async function* chunksOf(file: string, onRead: (bytes: number) => void): AsyncGenerator<Buffer> {
  const stream = createReadStream(file, { highWaterMark: READ_BYTES });
  for await (const chunk of stream) {
    onRead(stream.bytesRead);
    yield chunk as Buffer;
  }
}
