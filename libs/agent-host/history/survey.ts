import { basename } from 'node:path';
import type { ImportSource } from '../../contracts/imports.js';
import { titleFrom } from '../../contracts/index.js';
import { ADAPTERS, HARNESSES } from '../harnesses/adapters.js';
import { plainText } from '../harnesses/content.js';
import { fieldsOf, stringOf, timeOf, type Fields, type HistoryFormat } from '../harnesses/history-format.js';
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
  const formats = HARNESSES.map((harness) => ADAPTERS[harness].history);
  const marks = new Map<HistoryFormat, Fields>();
  let format: HistoryFormat | undefined;
  let first: Fields | undefined;
  let title: string | undefined;
  let [rows, faults] = [0, 0];
  for await (const { fields } of readRecords(chunks, formats, () => (faults += 1))) {
    rows += 1;
    for (const each of formats) if (!marks.has(each) && each.isMark(fields)) marks.set(each, fields);
    format ??= formats.find((each) => each.isMessage(fields));
    if (!format) continue;
    first ??= fields;
    title = promptIn(fields, format);
    if (title !== undefined || rows > MAX_ROWS_FOR_A_TITLE) break;
  }
  format ??= rows + faults === 0 ? formats[0] : formats.find((each) => marks.has(each));
  const harness = HARNESSES.find((each) => ADAPTERS[each].history === format);
  if (!format || !harness) return undefined;

  const name = basename(file, '.jsonl');
  const { time, ...names } = format.identify(name, first ?? {}, marks.get(format) ?? {});
  const isSubagent = names.parentSession !== undefined;
  const heading = titleFrom(`${isSubagent ? 'Subagent: ' : ''}${title ?? name}`, TITLE_CODE_UNITS);
  const startedAt = timeOf(first?.timestamp) ?? timeOf(time) ?? new Date(0).toISOString();
  return { source: { harness, ...names, title: heading, startedAt }, isSubagent, isEmpty: !first };
}

function promptIn(fields: Fields, format: HistoryFormat): string | undefined {
  if (fieldsOf(fields.message).role !== 'user') return undefined;
  const ignore = (): undefined => undefined;
  const { messages, shown = messages } = format.reader(false, ignore)(fields, ignore);
  const blocks = shown.flatMap(({ role, blocks }) => (role === 'user' ? blocks : []));
  return stringOf(plainText(blocks.filter(({ type }) => type === 'text')).trim());
}
