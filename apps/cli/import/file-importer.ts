import { createReadStream } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { ADAPTERS } from '../../../libs/agent-host/harnesses/adapters.js';
import { entriesOf, inReplies } from '../../../libs/agent-host/history/entries.js';
import { HistoryReader, RowTally } from '../../../libs/agent-host/history/history-reader.js';
import type { Warning } from '../../../libs/agent-host/history/records.js';
import { survey, type Survey } from '../../../libs/agent-host/history/records.js';
import type { ImportsApi } from '../../../libs/client/http/conversations-api.js';
import { sha256 } from '../../../libs/contracts/digest.js';
import { DecklogError, type ErrorCode } from '../../../libs/contracts/errors.js';
import type { ImportProgress, RowsRead } from '../../../libs/contracts/imports.js';
import { BatchSender } from './batch-sender.js';

const TITLES = Object.values(ADAPTERS).map(({ title }) => title);
/** Requests to the server move on only between two reads. */
const READ_BYTES = 64 * 1024;
/** The next file would fare no better. */
const FATAL: ErrorCode[] = ['unavailable', 'unauthenticated', 'forbidden'];

export interface FoundFile {
  file: string;
  /** Whether the person gave this very path. A folder may hold other files than histories. */
  isNamed: boolean;
}

interface Sent {
  conversation: string;
  /** All that the conversation has of the file, in every branch. */
  entries: number;
  added: number;
  warnings: Warning[];
}

export interface FileOutcome extends Omit<Sent, 'conversation'> {
  file: string;
  /** Null if the file was not imported. Its first warning then says why. */
  conversation: string | null;
  hasFailed: boolean;
}

type OnProgress = (readBytes: number, size: number) => void;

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
      const message = twin && `It has the session id of ${twin}, and is imported apart from it.`;
      if (message) sent.warnings.unshift({ line: null, message });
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

/** Each call reads the file from its start. */
type Open = () => AsyncIterable<Uint8Array>;

/** Sends what the server lacks of a file. If the server's rows are not how the file begins, it sends it all. */
export async function sendHistory(api: ImportsApi, survey: Survey, open: Open): Promise<Sent> {
  let progress = await api.begin(survey.source);
  const notes: Warning[] = [];
  for (;;) {
    const sent = await sendRest(api, survey, open, progress);
    if (sent) return { ...sent, warnings: [...notes, ...sent.warnings] };
    const { conversation, continued, entries } = progress;
    const earlier = await againstEarlierVersion(survey, open, progress.read);
    if (continued && earlier === 'same') return { conversation, entries, added: 0, warnings: notes };
    const cause =
      earlier === 'other'
        ? 'The file was rewritten since the last import'
        : 'An earlier version read the file differently';
    const message = continued
      ? 'The file has changed since its conversation was continued, so it is imported as a new one.'
      : `${cause}. Its pages now show the new content, under a new sourceEpoch.`;
    notes[0] = { line: null, message };
    progress = await api.begin({ ...survey.source, replaces: progress.epoch });
  }
}

/** How the file compares with the stored rows, if version 0.1 read those. */
async function againstEarlierVersion(
  survey: Survey,
  open: Open,
  read: RowsRead,
): Promise<'same' | 'longer' | 'other'> {
  const tally = new RowTally();
  for await (const row of new HistoryReader(survey, true).rows(open())) {
    if (tally.rows === read.rows) return tally.read().digest === read.digest ? 'longer' : 'other';
    tally.add(row);
  }
  return tally.read().digest === read.digest ? 'same' : 'other';
}

async function sendRest(
  api: ImportsApi,
  survey: Survey,
  open: Open,
  start: ImportProgress,
): Promise<Sent | undefined> {
  const { conversation, read, copied, continued } = start;
  const reader = new HistoryReader(survey);
  const tally = new RowTally();
  const sender = new BatchSender(api, start, () => ({
    read: tally.read(),
    branch: reader.branch,
    title: reader.title,
  }));
  // An import that was cut off has stored entries past the end of its copy.
  let storedAhead = start.entries - copied.entries;

  for await (const rows of inReplies(reader.rows(open()), [copied.rows, read.rows])) {
    for (const row of rows) tally.add(row);
    if (tally.rows === read.rows && tally.read().digest !== read.digest) return undefined;
    if (tally.rows <= copied.rows) continue;
    if (continued) return undefined;

    const { entries, files } = entriesOf(rows, (problem) => reader.warnings.add(rows[0]?.line ?? 0, problem));
    const lacking = entries.slice(storedAhead);
    storedAhead -= entries.length - lacking.length;
    const isChecked = tally.rows >= read.rows;
    // Before the check, anything that the server lacks shows that the file is no longer what it was.
    if (!isChecked && (lacking.length > 0 || sender.isFullWith(rows))) return undefined;
    if (isChecked) for (const file of files) await sender.addFile(file);
    for (const entry of lacking) await sender.addEntry(entry);
    await sender.addCopy(rows);
  }
  if (tally.rows < read.rows) return undefined;
  const { entries } = continued ? start : await sender.finish();
  return { conversation, entries, added: entries - start.entries, warnings: reader.warnings.list() };
}
