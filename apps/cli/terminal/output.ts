import { plainLine, plainLines } from '../../../libs/contracts/executions/text.js';

export interface OutputFlags {
  json?: boolean;
}

type Cell = string | number | boolean | null | undefined;
type CellKey<Item> = { [Key in keyof Item]-?: Item[Key] extends Cell ? Key : never }[keyof Item];
/** Under each heading, the name of a field or a way to work the cell out. */
export type Columns<Item> = Record<string, CellKey<Item> | ((item: Item) => Cell)>;

/** These reorder what a terminal shows. */
const DIRECTION_MARKS = /[\u202a-\u202e\u2066-\u2069]/g;
/** What `JSON.stringify` leaves as it is, and a terminal acts on. */
const UNESCAPED_CONTROLS = /[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Text that others wrote, made unable to move the cursor, recolour or retitle a terminal. Line ends stay. */
export function neutralise(text: string): string {
  return plainLines(text).replace(DIRECTION_MARKS, '');
}

/** One line of JSON that parses to the same value, and that a terminal only shows. */
export function jsonLine(value: unknown): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(UNESCAPED_CONTROLS, escape);
}

/** Prints the value as JSON if that was asked for, and otherwise as described, neutralised. */
export function print<Value>({ json }: OutputFlags, value: Value, describe: (value: Value) => string): void {
  console.log(json ? jsonLine(value) : neutralise(describe(value)));
}

/** Prints JSON or a table. An empty table gives way to a remark. */
export function printList<Item>(
  flags: OutputFlags,
  items: Item[],
  ifNone: string,
  columns: Columns<Item>,
): void {
  if (flags.json || items.length > 0) print(flags, items, () => table(items, columns));
  else remark(ifNone);
}

const TABLE_ROWS = 100;
export const LIMIT_FLAG = [
  '--limit <number>',
  `how many (default: ${TABLE_ROWS} in a table, and all in JSON)`,
] as const;

export type ListFlags = OutputFlags & { limit?: number };

/** The first of a list of any length. A table that is cut short unasked says so. */
export async function printFirst<Item>(
  flags: ListFlags,
  load: (most: number) => Promise<Item[]>,
  ifNone: string,
  columns: Columns<Item>,
): Promise<void> {
  const isCut = flags.limit === undefined && !flags.json;
  const items = await load(isCut ? TABLE_ROWS + 1 : (flags.limit ?? Infinity));
  printList(flags, isCut ? items.slice(0, TABLE_ROWS) : items, ifNone, columns);
  if (isCut && items.length > TABLE_ROWS)
    remark(`These are the latest ${TABLE_ROWS}. For more, add --limit.`);
}

/** For the person at the terminal. stdout is kept for what a script reads. */
export function remark(text: string): void {
  console.error(neutralise(text));
}

/**
 * A line for each item under a line of headings, as in `table(actors, { ID: 'id' })`.
 * A `REASON` is a whole sentence, so on a terminal it goes below its item.
 */
export function table<Item>(items: readonly Item[], columns: Columns<Item>): string {
  const cellOf = (item: Item, cell: Columns<Item>[string]): Cell =>
    typeof cell === 'function' ? cell(item) : (item[cell] as Cell);
  const { REASON, ...others } = columns;
  if (REASON && process.stdout.isTTY) {
    const reasons = [null, ...items.map((item) => cellOf(item, REASON))];
    const below = (row: number): string => (reasons[row] ? `\n  ${plainLine(String(reasons[row]))}` : '');
    return table(items, others)
      .split('\n')
      .map((line, row) => line + below(row))
      .join('\n');
  }
  return aligned([
    Object.keys(columns),
    ...items.map((item) => Object.values(columns).map((cell) => cellOf(item, cell))),
  ]);
}

/** A line for each field that has a value. */
export function fields(values: Record<string, Cell>): string {
  return aligned(Object.entries(values).filter(([, value]) => value !== undefined && value !== null));
}

function aligned(rows: Cell[][]): string {
  const texts = rows.map((row) => row.map((cell) => plainLine(String(cell ?? '-')).replaceAll('\t', ' ')));
  const widths: number[] = [];
  for (const row of texts)
    row.forEach(({ length }, column) => (widths[column] = Math.max(widths[column] ?? 0, length)));
  const lineOf = (row: string[]): string =>
    row.map((text, column) => text.padEnd(widths[column] ?? 0)).join('  ');
  return texts.map((row) => lineOf(row).trimEnd()).join('\n');
}

export function shortId(id: string): string {
  return id.slice(0, 8);
}

export function counted(count: number, singular: string, plural = `${singular}s`): string {
  return `${count} ${count === 1 ? singular : plural}`;
}

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

export function ago(time: string): string {
  const elapsedMs = Date.now() - Date.parse(time);
  const unit = UNITS.find(([, ms]) => elapsedMs >= ms);
  // Intl would take longer to load its words than the command takes to run.
  return unit ? `${counted(Math.floor(elapsedMs / unit[1]), unit[0])} ago` : 'just now';
}
