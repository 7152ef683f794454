import { pipeline } from 'node:stream/promises';
import type { AuditEntry, AuditFilter, DecklogClient, Replay } from '../../../libs/client/index.js';
import { connect } from '../conversation/open-conversation.js';
import { remark } from '../conversation/wording.js';
import { fields, jsonLine, neutralise, print, table, type OutputFlags } from '../output.js';

const TABLE_ENTRIES = 100;
const ENTRIES_PER_CALL = 500;
const MAX_DETAIL_LENGTH = 300;
const MAX_PROMPT_LENGTH = 60;

type LogFlags = AuditFilter & OutputFlags & { csv?: boolean; limit?: number };

export async function printLog({ json, csv, limit, ...filter }: LogFlags): Promise<void> {
  const client = await connect();
  if (csv)
    return writeOut(client.audit.entriesAsCsv(filter), (text) =>
      process.stdout.isTTY ? neutralise(text) : text,
    );
  if (json) return writeOut(jsonArray(entriesOf(client, filter, limit ?? Infinity)), String);

  const most = limit ?? TABLE_ENTRIES;
  const entries: AuditEntry[] = [];
  for await (const entry of entriesOf(client, filter, most + 1)) entries.push(entry);
  if (entries.length === 0) remark('Nothing in the audit log matches.');
  else console.log(neutralise(describeEntries(entries.slice(0, most))));
  if (entries.length > most) remark('There are older entries. Narrow the search, or raise --limit.');
}

export async function printReplay(stream: string, flags: OutputFlags & { at?: string }): Promise<void> {
  print(flags, await (await connect()).audit.replay(stream, flags.at), describeReplay);
}

export async function exportStream(stream: string): Promise<void> {
  await writeOut((await connect()).audit.exportStream(stream), (line) => `${jsonLine(line)}\n`);
}

export async function printKey(flags: OutputFlags): Promise<void> {
  print(flags, await (await connect()).audit.getKey(), ({ publicKey }) => publicKey);
}

async function* entriesOf(
  client: DecklogClient,
  filter: AuditFilter,
  most: number,
): AsyncGenerator<AuditEntry> {
  let cursor: string | null = null;
  let left = most;
  do {
    const page = await client.audit.listEntries({
      ...filter,
      cursor,
      limit: Math.min(left, ENTRIES_PER_CALL),
    });
    yield* page.items;
    left -= page.items.length;
    cursor = page.nextCursor;
  } while (cursor !== null && left > 0);
}

async function* jsonArray(items: AsyncIterable<unknown>): AsyncGenerator<string> {
  let before = '[';
  for await (const item of items) {
    yield before + jsonLine(item);
    before = ',';
  }
  yield before === '[' ? '[]\n' : ']\n';
}

/** At the reader's pace, and no further than a reader such as `head` wants. */
async function writeOut<Piece>(
  pieces: AsyncIterable<Piece>,
  textOf: (piece: Piece) => string,
): Promise<void> {
  async function* texts(): AsyncGenerator<string> {
    for await (const piece of pieces) yield textOf(piece);
  }
  await pipeline(texts, process.stdout, { end: false }).catch((error: unknown) => {
    if ((error as NodeJS.ErrnoException).code !== 'EPIPE') throw error;
  });
}

function describeEntries(entries: AuditEntry[]): string {
  return table(entries, {
    TIME: ({ at }) => localTime(at),
    ACTOR: ({ actor }) => actor,
    ACTION: ({ action }) => action,
    OUTCOME: ({ outcome }) => outcome,
    WORKSPACE: ({ workspace }) => workspace,
    STREAM: ({ stream }) => stream.replace(/^conversation-(.{8}).*/, '$1'),
    REV: ({ revision }) => revision,
    DETAIL: ({ detail, rule, prompt, promptedBy }) =>
      [
        clipped(detail, MAX_DETAIL_LENGTH),
        rule && `rule: ${rule}`,
        prompt !== null && `${promptedBy ?? ''} asked: ${clipped(prompt, MAX_PROMPT_LENGTH)}`,
      ]
        .filter(Boolean)
        .join('  ·  '),
  });
}

function describeReplay({
  stream,
  revision,
  lastRevision,
  at,
  actor,
  facts,
  summary,
  messages,
}: Replay): string {
  const point = {
    Stream: stream,
    Revision: `${revision} of ${lastRevision}`,
    Time: localTime(at),
    Decision: `${facts.join(', ')} (${actor})`,
  };
  const said = messages.map(
    ({ role, text, streaming }) => `${role}${streaming ? ', under way' : ''}:\n${text.replace(/^/gm, '  ')}`,
  );
  return [fields({ ...point, ...summary }), ...said].join('\n\n');
}

function clipped(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength).toWellFormed()}…` : text;
}

/** Swedish times are written as ISO 8601's are, so they can be typed back into a flag. */
function localTime(at: string): string {
  return new Date(at).toLocaleString('sv');
}
