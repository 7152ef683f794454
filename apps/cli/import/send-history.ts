import { entriesOf, inReplies } from '../../../libs/agent-host/history/entries.js';
import { HistoryReader, RowTally } from '../../../libs/agent-host/history/history-reader.js';
import type { Warning } from '../../../libs/agent-host/history/records.js';
import type { Survey } from '../../../libs/agent-host/history/survey.js';
import type { ImportsApi } from '../../../libs/client/http/http-api.js';
import type { ImportProgress, RowsRead } from '../../../libs/contracts/imports.js';
import { BatchSender } from './batch-sender.js';

export interface Sent {
  conversation: string;
  /** All that the conversation has of the file, in every branch. */
  entries: number;
  added: number;
  warnings: Warning[];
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
