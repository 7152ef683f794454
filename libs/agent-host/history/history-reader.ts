import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import type { CopiedRow, Gap, RowsRead } from '../../contracts/imports.js';
import { textOf, titleFrom } from '../../contracts/index.js';
import { ownField } from '../../contracts/json-values.js';
import { ADAPTERS } from '../harnesses/adapters.js';
import {
  timeOf,
  type Fields,
  type HistoryFormat,
  type NativeBlock,
  type NativeMessage,
  type NativeRow,
  type RowReader,
  type Warn,
} from '../harnesses/history-format.js';
import { toolId } from '../ids.js';
import { Branches, CallIds, fittingId, RowIndex } from './branches.js';
import { readRecords, Warnings, type Survey } from './records.js';

export interface PlacedMessage extends NativeMessage {
  branch: string;
  place: number;
  after: number;
  nativeEntry: string;
  createdAt: string;
  /** Whether it is a further piece of the latest reply in its branch. */
  extendsReply: boolean;
}

export interface HistoryRow {
  line: number;
  messages: PlacedMessage[];
  /** Its line in the native copy. */
  copy: Buffer;
  /** Stands for what the copy does not tell of the messages. In the copy, it would let a reader test guesses at a gap. */
  fingerprint: string;
}

/** Counts and hashes what was read and not the file's bytes, so that saving it with other line ends changes nothing. */
export class RowTally {
  rows = 0;
  private readonly hash = createHash('sha256');

  add({ copy, fingerprint }: HistoryRow): void {
    this.rows += 1;
    this.hash.update(copy).update(fingerprint);
  }

  read(): RowsRead {
    return { rows: this.rows, digest: this.hash.copy().digest('hex') };
  }
}

/** One pass over a history file, which holds no more of it than a line. */
export class HistoryReader {
  readonly warnings = new Warnings();
  title: string;
  private readonly index = new RowIndex();
  private readonly branches = new Branches(this.index);
  private readonly calls = new CallIds(this.index);
  private readonly format: HistoryFormat;
  private readonly read: RowReader;
  private time: string;

  /** `asWritten` shows nothing otherwise than the file has it, which is how version 0.1 read. */
  constructor(
    { source, isSubagent }: Survey,
    private readonly asWritten = false,
  ) {
    this.title = source.title;
    this.time = source.startedAt;
    this.format = ADAPTERS[source.harness].history;
    this.read = this.format.reader(isSubagent, (id) => this.index.find(id)?.copied ?? undefined);
  }

  get branch(): string {
    return this.branches.current;
  }

  async *rows(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<HistoryRow> {
    try {
      const records = readRecords(chunks, [this.format], (...fault) => this.warnings.add(...fault));
      for await (const { line, fields } of records) {
        const warn: Warn = (problem) => this.warnings.add(line, problem);
        try {
          const row = this.take(fields, line, warn);
          if (row) yield row;
        } catch (error) {
          // `JSON.parse` takes deeper nesting than `JSON.stringify` does.
          if (!(error instanceof RangeError)) throw error;
          warn('A row that is nested too deeply was left out.');
        }
      }
    } finally {
      this.index.close();
    }
  }

  private take(fields: Fields, line: number, warn: Warn): HistoryRow | undefined {
    const row = this.read(fields, warn);
    const shown = this.asWritten ? undefined : row.shown;
    row.messages = shown ?? row.messages;
    const gaps = row.copy ? leaveGaps(row.copy, row.messages) : [];
    const copyJson = row.copy && JSON.stringify(row.copy);
    if (row.title !== undefined) this.title = titleFrom(row.title);
    const fingerprint = fingerprintOf(row);
    if (row.id !== undefined && this.index.find(row.id)?.fingerprint === fingerprint) {
      if (row.messages.length > 0) warn('A row that repeats an earlier one was left out.');
      return undefined;
    }
    const { branch, after, place, extendsReply, standing } = this.branches.place(row, warn);
    if (row.id !== undefined) this.index.put(row.id, fingerprint, standing);
    if (copyJson === null) return undefined;

    const time = timeOf(row.time);
    if (time === undefined && row.messages.length > 0)
      warn('A row with no readable time has that of the one before it.');
    this.time = time ?? this.time;
    const nativeEntry = fittingId(row.id ?? `place-${place}`);
    const first = place - row.messages.length + 1;
    const messages = row.messages.map(({ role, blocks }, offset): PlacedMessage => ({
      role,
      blocks: blocks.map((block) => this.withOurIds(block, nativeEntry, first + offset)),
      branch,
      place: first + offset,
      after: offset === 0 ? after : first + offset - 1,
      nativeEntry,
      createdAt: this.time,
      extendsReply,
    }));
    const heading: Omit<CopiedRow, 'row'> = gaps.length > 0 ? { branch, place, gaps } : { branch, place };
    return {
      line,
      messages,
      fingerprint: gaps.length > 0 || shown ? String(fingerprint) : '',
      copy: Buffer.from(`${JSON.stringify(heading).slice(0, -1)},"row":${copyJson}}\n`),
    };
  }

  private withOurIds(block: NativeBlock, nativeEntry: string, place: number): NativeBlock {
    switch (block.type) {
      case 'tool-call':
        return { ...block, call: this.calls.forCall(block.call, place), name: toolId(block.name) };
      case 'tool-result':
        return { ...block, call: this.calls.forResult(block.call) };
      case 'compaction':
        return { ...block, nativeEntry };
      default:
        return block;
    }
  }
}

/** A harness can write a row again with other token counts, so only what it says is compared. */
function fingerprintOf({ messages }: NativeRow): number {
  let sum = 0;
  for (const { blocks } of messages)
    for (const block of blocks) sum = crc32(block.type === 'file' ? block.base64 : textOf(block), sum);
  return sum;
}

/** A shorter text takes less room than its gap. */
const MIN_GAP_CODE_UNITS = 128;

/** Tool results are most of a history. This empties them in a row's copy, so that they are stored only once. */
export function leaveGaps(copy: Fields, messages: NativeMessage[]): Gap[] {
  const gaps: Gap[] = [];
  messages.forEach(({ blocks: [result] }, index) => {
    if (result?.type !== 'tool-result' || result.text.length < MIN_GAP_CODE_UNITS) return;
    const path = takeOut(copy, result.text);
    if (path) gaps.push({ path, back: messages.length - 1 - index });
  });
  return gaps;
}

/** Gives the row as it was, or nothing if a gap does not fit it. */
export function withGapsFilled(
  { row, place, gaps = [] }: CopiedRow,
  resultAt: (place: number) => string | undefined,
): object | undefined {
  for (const { path, back } of gaps) {
    const holder = path.slice(0, -1).reduce(ownField, row);
    const [key = '', result] = [path.at(-1), resultAt(place - back)];
    if (ownField(holder, key) !== '' || result === undefined) return undefined;
    (holder as Fields)[key] = result;
  }
  return row;
}

function takeOut(holder: Fields, text: string): string[] | undefined {
  for (const key of Object.keys(holder)) {
    const value = holder[key];
    if (value === text) {
      holder[key] = '';
      return [key];
    }
    const path = typeof value === 'object' && value !== null && takeOut(value as Fields, text);
    if (path) return [key, ...path];
  }
  return undefined;
}
