import { basename } from 'node:path';
import { sha256 } from '../../contracts/digest.js';
import { MAX_SESSION_CHARACTERS, type ImportSource } from '../../contracts/imports.js';
import { titleFrom, type Harness } from '../../contracts/index.js';
import { ClaudeRows } from '../harnesses/claude-code/history.js';
import { fieldsOf, stringOf, timeOf, type Fields } from '../harnesses/history-format.js';
import { PiRows } from '../harnesses/pi/history.js';
import { isUuid } from '../ids.js';
import { readRecords } from './records.js';

const MAX_ROWS_FOR_A_TITLE = 500;
const TITLE_CODE_UNITS = 80;

export interface Survey {
  source: ImportSource;
  isSubagent: boolean;
  /** A harness's file in which no message can be read. */
  isEmpty: boolean;
}

/** Reads as much of a file as tells what it is. Gives nothing if it is no harness's history. */
export async function survey(file: string, chunks: AsyncIterable<Uint8Array>): Promise<Survey | undefined> {
  let header: Fields | undefined;
  let first: Fields | undefined;
  let title: string | undefined;
  let [rows, faults, isHistory] = [0, 0, false];
  for await (const { fields } of readRecords(chunks, () => (faults += 1))) {
    rows += 1;
    if (fields.type === 'session') header ??= fields;
    isHistory ||= header !== undefined || ['sessionId', 'leafUuid', 'messageId'].some((key) => key in fields);
    if (!first && harnessOf(fields)) first = fields;
    title = promptIn(fields);
    if (first && (title !== undefined || rows > MAX_ROWS_FOR_A_TITLE)) break;
  }
  const isEmpty = !first;
  if (isEmpty && !isHistory && rows + faults > 0) return undefined;
  first ??= {};
  const harness = harnessOf(first) ?? (header ? 'pi' : 'claude-code');

  const name = basename(file, '.jsonl');
  const isSubagent = first.isSidechain === true && !isUuid(name);
  const names =
    harness === 'pi' ? { session: fitting(stringOf(header?.id) ?? name) } : claudeNames(name, first);
  const heading = titleFrom(`${isSubagent ? 'Subagent: ' : ''}${title ?? name}`, TITLE_CODE_UNITS);
  const startedAt = timeOf(first.timestamp) ?? timeOf(header?.timestamp) ?? new Date(0).toISOString();
  return { source: { harness, ...names, title: heading, startedAt }, isSubagent, isEmpty };
}

function harnessOf({ type, message, uuid, sessionId }: Fields): Harness | undefined {
  const role = stringOf(fieldsOf(message).role);
  if (type === 'message') return role === undefined || role === 'system' ? undefined : 'pi';
  return (type === 'user' || type === 'assistant') && (uuid ?? sessionId) ? 'claude-code' : undefined;
}

function promptIn(fields: Fields): string | undefined {
  if (fieldsOf(fields.message).role !== 'user') return undefined;
  const reader = fields.type === 'message' ? new PiRows() : new ClaudeRows(false, () => undefined);
  const { messages, shown = messages } = reader.read(fields, () => undefined);
  const blocks = shown.flatMap(({ role, blocks }) => (role === 'user' ? blocks : []));
  return stringOf(
    blocks
      .flatMap((block) => (block.type === 'text' ? [block.text] : []))
      .join('\n')
      .trim(),
  );
}

/** A session that was resumed or forked can begin with rows of the old one, so the file's name comes first. */
function claudeNames(name: string, row: Fields): Pick<ImportSource, 'session' | 'parentSession'> {
  const session = fitting(stringOf(row.sessionId) ?? name);
  if (isUuid(name)) return { session: name };
  if (row.isSidechain !== true) return { session };
  return { session: fitting(`${session}/${stringOf(row.agentId) ?? name}`), parentSession: session };
}

function fitting(session: string): string {
  return session !== '' && session.length <= MAX_SESSION_CHARACTERS ? session : sha256(session);
}
