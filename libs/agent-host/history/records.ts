import { basename } from 'node:path';
import type { ImportSource } from '../../contracts/imports.js';
import { titleFrom } from '../../contracts/index.js';
import { parsedJson } from '../../contracts/json-values.js';
import { ADAPTERS, HARNESSES } from '../harnesses/adapters.js';
import {
  fieldsOf,
  plainText,
  stringOf,
  timeOf,
  type Fields,
  type HistoryFormat,
} from '../harnesses/history-format.js';
import { readJsonLines } from '../json-lines.js';

/** Each try reads to the end of the line, so a line of nothing but openings must not get one for each. */
const MAX_FAILED_TRIES = 50;

/** Every whole record of a history file, those on a damaged line included. */
export async function* readRecords(
  chunks: AsyncIterable<Uint8Array>,
  formats: HistoryFormat[],
  warn: (line: number, problem: string) => void,
): AsyncGenerator<{ line: number; fields: Fields }> {
  for await (const read of readJsonLines(chunks)) {
    const line = read.number;
    if ('value' in read) {
      yield { line, fields: read.value as Fields };
      continue;
    }
    const unpadded = read.text.replace(/\0+/g, '');
    const { records, rest } = salvage(unpadded, formats);
    const faults = [
      unpadded.length < read.text.length && 'holds NUL bytes',
      records.length > 1 && 'joins several records',
      records.length > 0 && rest.trim() !== '' && 'holds a torn record or stray text',
    ].filter(Boolean);
    const isTorn = records.length === 0 && rest.trimStart().startsWith('{');
    const fault = faults.join(' and ') || (isTorn ? 'is cut short or damaged' : read.problem);
    const outcome = records.length > 0 ? 'Its whole records were kept.' : 'It was left out.';
    warn(line, `The line ${fault}. ${outcome}`);
    for (const fields of records) yield { line, fields };
  }
}

/** Inside a JSON string a quote is escaped, so a record can begin only where a brace is followed by a bare one. */
function salvage(text: string, formats: HistoryFormat[]): { records: Fields[]; rest: string } {
  const records: Fields[] = [];
  const openings = /\{\s*"/g;
  let rest = '';
  let taken = 0;
  let failures = 0;
  for (let found = openings.exec(text); found && failures < MAX_FAILED_TRIES; found = openings.exec(text)) {
    const start = found.index;
    const end = endOfObject(text, start);
    const fields = end === undefined ? undefined : (parsedJson(text.slice(start, end)) as Fields | undefined);
    if (end === undefined || !fields) {
      failures += 1;
      continue;
    }
    openings.lastIndex = end;
    const before = text.slice(0, start);
    if (typeof fields.type !== 'string' || !formats.some((format) => format.isRow(fields, before))) continue;
    records.push(fields);
    rest += text.slice(taken, start);
    taken = end;
  }
  return { records, rest: rest + text.slice(taken) };
}

function endOfObject(text: string, start: number): number | undefined {
  let depth = 0;
  let inString = false;
  for (let index = start; index < text.length; index += 1) {
    const character = text[index];
    if (character === '"') inString = !inString;
    else if (inString) index += character === '\\' ? 1 : 0;
    else if (character === '{') depth += 1;
    else if (character === '}' && --depth === 0) return index + 1;
  }
  return undefined;
}

const MAX_LINES_PER_PROBLEM = 100;
const MAX_PROBLEMS = 100;

export interface Warning {
  /** Null for what concerns the file as a whole. */
  line: number | null;
  message: string;
}

/** Bounded, since a file can be damaged on each of a million lines. */
export class Warnings {
  private readonly listed: Warning[] = [];
  private readonly counts = new Map<string, number>();
  private unlisted = 0;
  private firstUnlisted = 0;

  add(line: number, message: string): void {
    const count = this.counts.get(message) ?? 0;
    if (count < MAX_LINES_PER_PROBLEM && (count > 0 || this.counts.size < MAX_PROBLEMS)) {
      this.counts.set(message, count + 1);
      this.listed.push({ line, message });
    } else {
      this.unlisted += 1;
      this.firstUnlisted ||= line;
    }
  }

  list(): Warning[] {
    const message = `${this.unlisted} more warnings from here on are not listed.`;
    return this.unlisted > 0 ? [...this.listed, { line: this.firstUnlisted, message }] : this.listed;
  }
}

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
